// A step of the build: tomnn_describe LIBRARY.

#include <cstdio>

#include "loader/loader.hpp"
#include "system/plugin_call.hpp"

int main(int /*argc*/, char** argv) {
    try {
        tomnn::host::describe_built_in(argv[1]);
        return 0;
    } catch (...) {
        std::fprintf(stderr, "%s\n", tomnn::host::current_message().c_str());
        return 1;
    }
}

// Libraries that must not get past loading. FAULT says why.

#include <csignal>
#include <string_view>

#include "tomnn/plugin.hpp"

namespace {

constexpr std::string_view fault = FAULT;

[[maybe_unused]] const int on_load = fault == "crashes_on_load" ? std::raise(SIGSEGV) : 0;

using namespace tomnn::detail;

}  // namespace

extern "C" const EntryPoint* ENTRY_POINT() {
    static const EntryPoint offer{
        fault == "other_api" ? 99 : plugin_abi - (fault == "older_api" ? 1 : 0),
        fault == "other_abi" ? 1 - cxx_abi : cxx_abi,
        fault == "other_libtorch" ? 1U : 0U,
        13,
        "task",
        FAULT,
        "",
        release,
        {.options = []() -> tomnn::Options { throw std::runtime_error("no options today"); },
         .task = [](const tomnn::TaskSetup& /*setup*/) { return std::unique_ptr<tomnn::Task>(); }}};
    return &offer;
}

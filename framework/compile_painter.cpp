// A step of the build: tomnn_compile_painter OUTPUT SCRIPT...
//
// Parsing Vega would take longer than drawing a report, so the scripts become QuickJS's bytecode.

#include <quickjs/quickjs.h>

#include <cstdint>
#include <fstream>
#include <iostream>
#include <span>
#include <sstream>

int main(int argc, char** argv) {
    std::stringstream joined;
    for (const char* file : std::span(argv, argc).subspan(2))
        joined << std::ifstream(file).rdbuf() << '\n';
    const std::string script = joined.str();

    JSRuntime* runtime = JS_NewRuntime();
    JS_SetStripInfo(runtime, JS_STRIP_DEBUG);
    JSContext* context = JS_NewContext(runtime);
    const JSValue program = JS_Eval(context, script.c_str(), script.size(), "report",
                                    JS_EVAL_TYPE_GLOBAL | JS_EVAL_FLAG_COMPILE_ONLY);
    if (JS_IsException(program) != 0) {
        std::cerr << JS_ToCString(context, JS_GetException(context)) << '\n';
        return 1;
    }
    std::size_t size = 0;
    const std::uint8_t* bytes = JS_WriteObject(context, &size, program, JS_WRITE_OBJ_BYTECODE);
    std::ofstream output(argv[1], std::ios::binary);
    output.write(reinterpret_cast<const char*>(bytes), static_cast<std::streamsize>(size));
    return joined && output.flush() ? 0 : 1;
}

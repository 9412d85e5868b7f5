#include "report/drawing.hpp"

#include <fmt/format.h>
#include <quickjs/quickjs.h>

#include "system/program.hpp"

namespace tomnn::report {
namespace {

std::string shared_script(const char* name) {
    return std::string(host::MappedFile(host::share_folder() / name).bytes()) + "\n";
}

/// It frees the value.
std::string text_of(JSContext* context, JSValue value) {
    const char* letters = JS_ToCString(context, value);
    std::string text = letters != nullptr ? letters : "";
    JS_FreeCString(context, letters);
    JS_FreeValue(context, value);
    return text;
}

/// The text of a script's value, once all that the script has begun is done.
std::string outcome(JSContext* context, JSValue value) {
    for (JSContext* busy = nullptr; JS_ExecutePendingJob(JS_GetRuntime(context), &busy) > 0;) {
    }
    const bool is_promise =
        JS_IsObject(value) != 0 && static_cast<int>(JS_PromiseState(context, value)) >= 0;
    const bool failed = JS_IsException(value) != 0 ||
                        (is_promise && JS_PromiseState(context, value) != JS_PROMISE_FULFILLED);
    JSValue result = is_promise ? JS_PromiseResult(context, value) : JS_DupValue(context, value);
    if (JS_IsException(value) != 0) result = JS_GetException(context);
    JS_FreeValue(context, value);
    std::string text = text_of(context, result);
    if (failed) throw std::runtime_error("cannot draw a figure: " + text);
    return text;
}

}  // namespace

std::string drawing_scripts() {
    return shared_script("vega/vega.min.js") + shared_script("vega/vega-lite.min.js") +
           shared_script("report/specs.js");
}

Painter::Painter() : runtime_(JS_NewRuntime()), context_(JS_NewContext(runtime_)) {
    JS_SetMaxStackSize(runtime_, 4 << 20);
    const host::MappedFile file(host::share_folder() / "vega/painter.bytecode");
    const std::string_view bytes = file.bytes();
    const JSValue program =
        JS_ReadObject(context_, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(),
                      JS_READ_OBJ_BYTECODE);
    outcome(context_, JS_IsException(program) != 0 ? program : JS_EvalFunction(context_, program));
}

Painter::~Painter() {
    JS_FreeContext(context_);
    JS_FreeRuntime(runtime_);
}

std::string Painter::svg(const Figure& figure, Medium medium) {
    const std::string call =
        fmt::format("svgOf({}, {})", host::dump(json_of(figure)), medium == Medium::column);
    return outcome(context_,
                   JS_Eval(context_, call.c_str(), call.size(), "report", JS_EVAL_TYPE_GLOBAL));
}

void Painter::write_pdf(const Figure& figure, const std::filesystem::path& file) {
    const auto typst = host::share_folder().parent_path().parent_path() / "libexec/typst/bin/typst";
    if (!exists(typst))
        throw InputError("--pdf: this tomnn was built without Typst; build it with typst on PATH");
    const host::TemporaryFolder work;
    host::write_file(work.path() / "figure.svg", svg(figure, Medium::column), host::Sync::never);
    host::write_file(
        work.path() / "figure.typ",
        "#set document(date: none)\n#set page(width: 3.25in, height: auto, margin: 0pt)\n"
        "#image(\"figure.svg\", width: 100%)\n",
        host::Sync::never);
    // pdfLaTeX warns of any later version.
    host::run_program({typst, "compile", "--pdf-standard=1.5", work.path() / "figure.typ"});
    host::write_file(file, host::MappedFile(work.path() / "figure.pdf").bytes());
}

}  // namespace tomnn::report

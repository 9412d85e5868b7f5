#include "python/bridge.hpp"

#include <torch/library.h>

#include <utility>

#include "tomnn/remarks.hpp"

namespace tomnn::python {
namespace {

Callback into_python = nullptr;

/// A call in progress.
struct Exchange {
    Tensors to_python, from_python;
    const Helper& helper;
    std::string reply = {}, help = {};
    std::exception_ptr helpers_failure = {};
};
thread_local Exchange* current_exchange = nullptr;

Reply call_object(std::int64_t handle, const char* method, const Json& arguments, Tensors tensors,
                  const Helper& helper) {
    Exchange exchange{std::move(tensors), {}, helper};
    const std::string request = host::dump(Json::array({handle, method, arguments}));
    Exchange* outer = std::exchange(current_exchange, &exchange);
    into_python(request.c_str());
    current_exchange = outer;
    if (exchange.helpers_failure) std::rethrow_exception(exchange.helpers_failure);
    Json reply = Json::parse(exchange.reply);
    if (reply[0] == "bad input") throw InputError(reply[1].get<std::string>());
    if (reply[0] == "failure") throw std::runtime_error(reply[1].get<std::string>());
    return {std::move(reply[1]), std::move(exchange.from_python)};
}

}  // namespace

void connect(Callback callback) {
    into_python = callback;
    static torch::Library operators(torch::Library::DEF, "tomnn", std::nullopt, __FILE__, __LINE__);
    operators.def("take() -> Tensor[]",
                  [] { return std::exchange(current_exchange->to_python, {}); });
    operators.def("give(Tensor[] tensors) -> ()",
                  [](at::TensorList tensors) { current_exchange->from_python = tensors.vec(); });
}

Reply call_host(const char* function, const Json& arguments) {
    return call_object(0, function, arguments, {}, {});
}

Object::Object(const std::string& reference, const Settings& settings, const Json& supplied) {
    Json values = Json::object();
    for (const auto& [name, entry] : settings.entries()) values[name] = host::json_of(entry.value);
    const Json made =
        call_host("make", {{"reference", reference}, {"settings", values}, {"supplied", supplied}})
            .value;
    if (made.contains("rejected")) settings.reject(made["rejected"][0], made["rejected"][1]);
    handle_ = made.at("handle");
    for (const auto& [name, complaint] : made.at("remarks").items())
        remark(settings, name, complaint);
}

Object::~Object() {
    try {
        call_host("drop", {{"handle", handle_}});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the work is done, or has
                                       // failed already
    }
}

Reply Object::call(const char* method, const Json& arguments, Tensors tensors,
                   const Helper& helper) const {
    return call_object(handle_, method, arguments, std::move(tensors), helper);
}

extern "C" void tomnn_reply(const char* reply) { current_exchange->reply = reply; }

/// Null after a failure, which is thrown once Python has returned.
extern "C" const char* tomnn_ask(const char* question, const char* about) {
    Exchange& exchange = *current_exchange;
    try {
        Reply reply = exchange.helper(question, Json::parse(about));
        exchange.to_python = std::move(reply.tensors);
        exchange.help = host::dump(reply.value);
        return exchange.help.c_str();
    } catch (...) {
        exchange.helpers_failure = std::current_exception();
        return nullptr;
    }
}

}  // namespace tomnn::python

#include "run/services.hpp"

#include "manifest/spec_json.hpp"
#include "model/hardware.hpp"
#include "run/run.hpp"
#include "system/plugin_call.hpp"
#include "system/signals.hpp"

namespace tomnn::host {

int serve_run(const Json& request, const Send& send) {
    const auto tell = [&](const char* kind, const Json& content) {
        send(Json::array({kind, content}));
    };
    const Listener relay{[&](const Progress& progress) { tell("progress", progress); },
                         [&](const std::string& text) { tell("note", text); },
                         [&](const std::string& text) { tell("warning", text); }};
    try {
        if (request.at("gpu")) open_cuda_library();
        ProcessGroup alone;
        train_run(spec_from_json(request.at("spec")), {request.at("folder").get<std::string>()},
                  {request.at("threads"), request.at("gpu")}, alone, relay, request.at("goal"));
        return 0;
    } catch (const Paused&) {
        return 0;
    } catch (const Interrupted&) {
        return 128 + stop_signal();
    } catch (...) {
        tell("error", current_message());
        return 1;
    }
}

int serve_gpu_probe(const Json& request, const Send& send) {
    retire_after_this_work();
    return answer_each(request, send, [](const Json& /*item*/) { return try_gpus(); });
}

}  // namespace tomnn::host

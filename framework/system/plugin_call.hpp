#pragma once

// Says which plugin was running when something went wrong, be it an exception or a crash.

#include <boost/core/noncopyable.hpp>
#include <stdexcept>
#include <string>

namespace tomnn::host {

/// An error whose message already names its plugin.
class PluginError : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

/// While it lives, a crash is laid at the door of `plugin`, a description such as Plugin::label.
class PluginCall : boost::noncopyable {
  public:
    PluginCall(const std::string& plugin, const char* doing, int exit_code);
    ~PluginCall();

    /// Throws the exception in flight again, with the plugin's name unless it is an InputError.
    [[noreturn]] void rethrow() const;

    const std::string& plugin;
    const char* doing;
    int exit_code;

  private:
    const PluginCall* outer_;
};

template <class Call>
auto call_plugin(const std::string& plugin, const char* doing, const Call& call,
                 int exit_code = 1) {
    const PluginCall plugin_call(plugin, doing, exit_code);
    try {
        return call();
    } catch (...) {
        plugin_call.rethrow();
    }
}

/// From now on a fatal signal writes `prefix` and one line to `descriptor`, and exits.
void report_crashes(int descriptor, const char* prefix);

/// The message of the exception in flight, without LibTorch's stack trace.
std::string current_message();

}  // namespace tomnn::host

#pragma once

// Says which plugin was running when something went wrong, be it an exception or a crash.

#include <stdexcept>
#include <string>

namespace tomnn::host {

/// An error whose message already names its plugin.
class PluginError : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

/// While it lives, a crash is laid at the door of `plugin`, a description such as Plugin::label.
class Suspect {
  public:
    Suspect(const std::string& plugin, const char* doing, int exit_code = 1);
    ~Suspect();
    Suspect(const Suspect&) = delete;
    Suspect& operator=(const Suspect&) = delete;

    /// Throws the exception in flight again, with the plugin's name unless it is an InputError.
    [[noreturn]] void rethrow() const;

    const std::string& plugin;
    const char* doing;
    int exit_code;

  private:
    const Suspect* outer_;
};

template <class Call>
auto blaming(const std::string& plugin, const char* doing, const Call& call) {
    const Suspect suspect(plugin, doing);
    try {
        return call();
    } catch (...) {
        suspect.rethrow();
    }
}

/// From now on a fatal signal writes `prefix` and one line to `descriptor`, and exits.
void report_crashes(int descriptor, const char* prefix);

/// The message of the exception in flight, without LibTorch's stack trace.
std::string current_message();

}  // namespace tomnn::host

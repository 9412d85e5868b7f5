#include "system/worker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "system/limits.hpp"
#include "system/plugin_call.hpp"
#include "system/signals.hpp"

namespace tomnn::host {
namespace {

sigset_t set_of_stop_signals() {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : stop_signals) sigaddset(&set, signal);
    return set;
}

/// Returns an error number. Stop signals wait until the worker has its handlers.
int spawn(pid_t& id, std::string service, int descriptor) {
    std::string program = "tomnn", command = "worker", number = std::to_string(descriptor);
    const std::array<char*, 5> words{program.data(), command.data(), service.data(), number.data(),
                                     nullptr};
    std::vector<std::string> environment = brief_spinning();
    for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
    const sigset_t blocked = set_of_stop_signals();
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawn(&id, "/proc/self/exe", nullptr, &attributes, words.data(),
                                  pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    return error;
}

/// False at the end of the stream.
bool read_more(int descriptor, std::string& bytes) {
    std::array<char, 1 << 16> block{};
    const ssize_t size = read(descriptor, block.data(), block.size());
    if (size > 0) bytes.append(block.data(), size);
    return size > 0 || (size < 0 && errno == EINTR);
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

Worker::Worker(const std::string& service, const Json& request) {
    // CBOR, because a path need not be UTF-8.
    const std::vector<std::uint8_t> bytes =
        Json::to_cbor(Json::array({getpid(), first_checksums(), request}));
    std::array<int, 2> ends{-1, -1};
    int error = socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 ? 0 : errno;
    descriptor_ = ends[0];
    fcntl(descriptor_, F_SETFD, FD_CLOEXEC);
    if (error == 0) error = spawn(id_, service, ends[1]);
    close(ends[1]);
    if (error != 0) {
        close(descriptor_);
        throw std::system_error(error, std::generic_category(), "cannot start a worker");
    }
    for (std::size_t sent = 0; sent < bytes.size();) {
        const ssize_t size = send(descriptor_, &bytes[sent], bytes.size() - sent, MSG_NOSIGNAL);
        if (size < 0 && errno != EINTR) break;  // it has ended, as receive() will find
        sent += std::max<ssize_t>(size, 0);
    }
    shutdown(descriptor_, SHUT_WR);
}

Worker::~Worker() {
    if (id_ != 0) {
        kill(id_, SIGKILL);
        waitpid(id_, nullptr, 0);
    }
    close(descriptor_);
}

bool Worker::receive(const Send& on_message) {
    if (!read_more(descriptor_, pending_)) {
        int status = 0;
        waitpid(std::exchange(id_, 0), &status, 0);
        status_ = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
        return false;
    }
    for (std::size_t end = pending_.find('\n'); end != std::string::npos;
         end = pending_.find('\n')) {
        const std::string line = pending_.substr(0, end);
        pending_.erase(0, end + 1);
        // A signal handler can write plain text only.
        if (const Json message = Json::parse(line, nullptr, false); !message.is_discarded()) {
            on_message(message);
        } else {
            last_words_ += (last_words_.empty() ? "" : "\n") + line;
        }
    }
    return true;
}

void Worker::signal(int number) const {
    if (id_ != 0) kill(id_, number);
}

std::string Worker::cause_of_end() const {
    if (!last_words_.empty()) return last_words_;
    if (status_ >= 0)
        return fmt::format("its process exited with code {} before its work was done", status_);
    return fmt::format("its process was ended by signal {} ({}){}", -status_, strsignal(-status_),
                       status_ == -SIGKILL ? ", perhaps for lack of memory" : "");
}

int serve(Service service, int descriptor) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "tomnn");
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    report_crashes(descriptor, "");
    stop_silently();
    catch_stop_signals();
    const sigset_t blocked = set_of_stop_signals();
    pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);

    std::string bytes;
    while (read_more(descriptor, bytes)) {
    }
    const Json letter = Json::from_cbor(bytes, true, false);
    if (!letter.is_array() || letter.at(0) != getppid()) return 1;  // its parent has gone
    letter.at(1).get_to(first_checksums());
    return service(letter.at(2), [&](const Json& message) {
        dprintf(descriptor, "%s\n", dump(message).c_str());
    });
}

void map_in_worker(const std::string& service, const std::vector<Json>& items,
                   const std::function<void(std::size_t, const Answer&)>& hear) {
    for (auto next = items.begin(); next != items.end();) {
        Worker worker(service, Json::array_t(next, items.end()));
        while (worker.receive([&](const Json& message) {
            hear(next++ - items.begin(), {message.at(0), message.at(1), message.at(2)});
        })) {
        }
        if (next != items.end()) hear(next++ - items.begin(), {Json(), worker.cause_of_end()});
    }
}

int answer_each(const Json& request, const Send& send,
                const std::function<Json(const Json&)>& answer) {
    const StopAtOnce nothing_to_save;
    for (const Json& item : request) {
        try {
            send(Json::array({answer(item), "", false}));
        } catch (const InputError& error) {
            send(Json::array({nullptr, error.what(), true}));
        } catch (...) {
            const std::string message = current_message();
            send(Json::array({nullptr, message.empty() ? "it gave no reason" : message, false}));
        }
    }
    return 0;
}

}  // namespace tomnn::host

#include "system/worker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <system_error>

#include <cstring>
#include "system/limits.hpp"
#include "system/plugin_call.hpp"
#include "system/python.hpp"
#include "system/signals.hpp"

namespace tomnn::host {
namespace {

sigset_t set_of_stop_signals() {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : stop_signals) sigaddset(&set, signal);
    return set;
}

/// A process and its end of the socket.
struct Idle {
    pid_t id;
    int descriptor;
};
std::vector<Idle> idle_workers;
constexpr std::string_view end_of_work = "null";
bool is_retiring = false;

/// So that the next run has the memory, and a peak of its own.
void give_back_memory() {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << "5";
}

/// Returns an error number. Stop signals wait until the worker has its handlers.
int spawn(pid_t& id, int descriptor) {
    const bool in_python = python_process().has_parts;
    std::vector<std::string> words =
        in_python ? python_host_command() : std::vector<std::string>{"tomnn"};
    std::string program = in_python ? words[0] : "/proc/self/exe";
    if (!in_python && python_process().is_this) program = program_file();
    words.insert(words.end(), {"worker", std::to_string(descriptor)});
    std::vector<std::string> environment = brief_spinning();
    if (const int threads = python_process().workers_threads; in_python && threads > 0)
        environment.push_back(fmt::format("OMP_NUM_THREADS={}", threads));  // the first one counts
    for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
    const sigset_t blocked = set_of_stop_signals();
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawnp(&id, program.c_str(), nullptr, &attributes,
                                   pointers_to(words).data(), pointers_to(environment).data());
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

/// A letter follows its size. It is not an array if the stream ends first.
Json read_letter(int descriptor) {
    std::string bytes;
    std::size_t size = 0;
    while (bytes.size() < sizeof size + size) {
        if (!read_more(descriptor, bytes)) return {};
        if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
    }
    return Json::from_cbor(bytes.substr(sizeof size), true, false);
}

/// `id` is 0 if the process has ended already.
void end_worker(pid_t id, int descriptor) {
    if (id != 0) {
        kill(id, SIGKILL);
        waitpid(id, nullptr, 0);
    }
    close(descriptor);
}

Idle idle_or_new_worker() {
    if (!idle_workers.empty()) {
        const Idle last = idle_workers.back();
        idle_workers.pop_back();
        return last;
    }
    std::array<int, 2> ends{-1, -1};
    int error = socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 ? 0 : errno;
    Idle made{0, ends[0]};
    fcntl(made.descriptor, F_SETFD, FD_CLOEXEC);
    if (error == 0) error = spawn(made.id, ends[1]);
    close(ends[1]);
    if (error == 0) return made;
    close(made.descriptor);
    throw std::system_error(error, std::generic_category(), "cannot start a worker");
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

void dismiss_idle_workers() {
    for (const auto& [id, descriptor] : std::exchange(idle_workers, {})) end_worker(id, descriptor);
}

Worker::Worker(const std::string& service, const Json& request, Start start) {
    if (start == Start::fresh && !python_process().has_parts) dismiss_idle_workers();
    const Idle process = idle_or_new_worker();
    id_ = process.id;
    descriptor_ = process.descriptor;
    // CBOR, because a path need not be UTF-8.
    std::vector<std::uint8_t> bytes(sizeof(std::size_t));
    Json::to_cbor(Json::array({getpid(), first_checksums(), service, request}), bytes);
    const std::size_t length = bytes.size() - sizeof length;
    std::memcpy(bytes.data(), &length, sizeof length);
    for (std::size_t sent = 0; sent < bytes.size();) {
        const ssize_t size = send(descriptor_, &bytes[sent], bytes.size() - sent, MSG_NOSIGNAL);
        if (size < 0 && errno != EINTR) break;  // it has ended, as receive() will find
        sent += std::max<ssize_t>(size, 0);
    }
}

Worker::~Worker() { end_worker(id_, descriptor_); }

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
        if (line == end_of_work) {
            idle_workers.push_back({std::exchange(id_, 0), std::exchange(descriptor_, -1)});
            return false;
        }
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

void retire_after_this_work() { is_retiring = !python_process().is_this; }

int serve(const std::map<std::string, Service>& services, int descriptor) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "tomnn");
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    report_crashes(descriptor, "");
    stop_silently();
    catch_stop_signals();
    const sigset_t blocked = set_of_stop_signals();
    pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);

    const Send send = [&](const Json& message) {
        dprintf(descriptor, "%s\n", dump(message).c_str());
    };
    while (true) {
        const Json letter = read_letter(descriptor);
        if (!letter.is_array() || letter.at(0) != getppid()) return 1;  // its parent has gone
        letter.at(1).get_to(first_checksums());
        const int code = services.at(letter.at(2))(letter.at(3), send);
        if (code != 0 || is_retiring || stop_signal() != 0) return code;
        std::fflush(nullptr);
        give_back_memory();
        send(Json::parse(end_of_work));
    }
}

void map_in_worker(const std::string& service, const std::vector<Json>& items,
                   const std::function<void(std::size_t, const Answer&)>& hear, Start start) {
    for (auto next = items.begin(); next != items.end();) {
        Worker worker(service, Json::array_t(next, items.end()), start);
        while (worker.receive([&](const Json& message) {
            hear(next++ - items.begin(), {message.at(0), message.at(1), message.at(2)});
        })) {
        }
        if (const int signal = worker.status() - 128;
            std::ranges::count(stop_signals, signal) > 0) {
            catch_stop_signals();
            raise(signal);  // no run has begun, so it stops the command
            throw Interrupted();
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

#include <fmt/format.h>

#include <algorithm>

#include "scene.hpp"

namespace sally_anne {
namespace {

using namespace std::string_view_literals;

/// Collects text on the stack: a story is many short pieces.
class Writer {
  public:
    template <class... Pieces>
    [[gnu::always_inline]] void operator()(const Pieces&... pieces) {
        const std::size_t used = buffer_.size();
        buffer_.resize(used + (pieces.size() + ...));
        char* end = buffer_.data() + used;
        ((end = std::copy(pieces.begin(), pieces.end(), end)), ...);
    }
    std::string text() const { return fmt::to_string(buffer_); }

  private:
    fmt::basic_memory_buffer<char, 1024> buffer_;
};

}  // namespace

std::string story_of(const Scene& scene) {
    Writer write;
    write("There were "sv);
    for (std::size_t index = 0; index + 1 < scene.containers.size(); ++index) {
        write("one "sv, scene.containers[index], ", "sv);
    }
    write("and one "sv, scene.containers.back(), " in the room.\nThe "sv, scene.object,
          " was initially in the "sv, scene.containers[scene.initial]);
    for (std::size_t index = 0; index < scene.turns.size(); ++index) {
        const Step& step = scene.structure->steps[index];
        const Turn& turn = scene.turns[index];
        const std::string_view leaver = scene.names[step.leaver];
        std::string_view separator = "\n";
        for (const int character : step.entering) {
            write(std::exchange(separator, ","), scene.names[character]);
        }
        if (turn.visitor != nobody) write(std::exchange(separator, ","), scene.names[turn.visitor]);
        if (separator == "\n") {
            write(separator);
        } else {
            write(" entered the room. "sv);
        }
        if (turn.container != nobody) {
            write(leaver, " moved the "sv, scene.object, " to "sv, scene.containers[turn.container],
                  ". "sv);
        }
        write(leaver, " exited the room."sv);
        if (turn.visitor != nobody) write(" "sv, scene.names[turn.visitor], " exited the room."sv);
        if (turn.admirer != nobody) {
            write(" "sv, scene.names[turn.admirer], " likes the "sv, turn.admired, "."sv);
        }
    }
    return write.text();
}

std::string prompt_of(const Scene& scene, const Characters& named, const Wording& wording) {
    Writer write;
    if (!wording.statement) write("What does "sv);
    for (std::size_t place = 0; place < named.size(); ++place) {
        write(scene.names[named[place]],
              place == 0 && !wording.statement ? " think "sv : " thinks "sv);
    }
    for (auto order = static_cast<int>(named.size()); order < wording.pad_to_order; ++order) {
        write("right now "sv);
    }
    write("the "sv, scene.object, " is in"sv);
    return write.text();
}

std::string scratchpad_of(const Scene& scene, const Characters& named) {
    const Characters chain = chain_of(scene, named);
    Writer write;
    for (const int character : named)
        write(scene.names[character],
              std::ranges::count(chain, character) > 0 ? " yes "sv : " no "sv);
    write("so "sv, scene.names[chain.back()]);
    return write.text();
}

std::vector<std::string> phrases_of(const Wording& wording, bool distractors) {
    std::vector<std::string> phrases{"There were one",
                                     ", one",
                                     ", and one",
                                     "in the room.",
                                     "The",
                                     "was initially in the",
                                     ",",
                                     "entered the room.",
                                     "moved the",
                                     "to",
                                     ".",
                                     "exited the room.",
                                     "thinks",
                                     "the",
                                     "is in"};
    if (!wording.statement) phrases.insert(phrases.end(), {"What does", "think"});
    if (wording.pad_to_order > 0) phrases.insert(phrases.end(), {"right", "now"});
    if (wording.scratchpad) phrases.insert(phrases.end(), {"yes", "no", "so"});
    if (distractors) phrases.emplace_back("likes the");
    return phrases;
}

}  // namespace sally_anne

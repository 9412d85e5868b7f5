#include "notes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sally_anne {

tomnn::SplitNote note_on(const std::string& split, int order, const Config& config) {
    static const std::map<std::string, std::string> held_out{
        {"structures", "belief graphs that training never had"},
        {"shapes", "belief graphs of shapes that training never had"},
        {"names", "names that training never had"},
        {"characters", "another number of characters than in training"}};
    const std::string new_stories = "on stories with " + held_out.at(config.hold_out);
    const std::map<std::string, std::array<std::string, 3>> kinds{
        {"test", {"Order", "Held out", new_stories}},
        {"hard",
         {"Hard, order", "Hard for shortcuts", new_stories + ", picked so that simple rules fail"}},
        {"deep",
         {"Deep, order", "Hard for rivals",
          new_stories + ", each picked so that a rival is wrong"}},
        {"seen", {"Seen, order", "Stories of training", "on the very stories of training"}}};
    const auto kind = kinds.find(split.substr(0, split.find('_')));
    if (kind == kinds.end()) return {};
    const auto& [title, family, where] = kind->second;
    const bool new_word =
        order > 1 && !config.wording.statement && std::ranges::max(config.train_orders) == 1;
    return {fmt::format("{} {}", title, order),
            fmt::format(
                "Questions of order {}, which training {}, {}.{}", order,
                std::ranges::count(config.train_orders, order) > 0 ? "asks" : "does not ask", where,
                new_word ? " As in the paper, they have the word \"thinks\", and training has not."
                         : ""),
            family, "order", static_cast<double>(order)};
}

std::map<std::string, std::string> figure_captions() {
    return {
        {"structures",
         "Each seed draws its own structures. Compare the paper's Figure 3 (arXiv:2509.25343)."},
        {"sizes", "Compare the paper's Figure 4 (arXiv:2509.25343)."}};
}

}  // namespace sally_anne

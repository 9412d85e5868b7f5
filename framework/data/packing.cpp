#include "data/packing.hpp"

#include <fmt/format.h>

#include <numeric>

#include <array>
#include <utility>
#include "tomnn/error.hpp"

namespace tomnn::host {

namespace {

bool is_positional(const Question& question) { return question.after.has_value(); }

}  // namespace

bool is_one_sequence(std::span<const Question> questions) {
    const auto has_target_only = [](const Question& question) {
        return question.after && question.prompt.empty();
    };
    return !questions.empty() && std::ranges::all_of(questions, has_target_only) &&
           std::ranges::is_sorted(questions, {}, &Question::after);
}

void Rows::clear() {
    for (auto* list : {&tokens, &positions, &previous, &ends, &readouts, &targets}) list->clear();
    row_starts.resize(1);
    readout_starts.resize(1);
    branched = false;
}

void Rows::end_row() {
    row_starts.push_back(std::ssize(tokens));
    readout_starts.push_back(std::ssize(readouts));
}

void Packer::clear() {
    context_.clear();
    paths_.clear();
    path_starts_.assign(1, 0);
    target_starts_.assign(1, 0);
}

void Packer::end_path(std::size_t targets) {
    path_starts_.push_back(paths_.size());
    target_starts_.push_back(target_starts_.back() + targets);
}

Packer::Ids Packer::path(std::size_t number) const {
    return Ids(paths_).subspan(path_starts_[number],
                               path_starts_[number + 1] - path_starts_[number]);
}

template <class Finish>
void Packer::tokenize(std::string_view context, std::span<const Question> questions,
                      const Finish& finish) {
    clear();
    const bool separable =
        std::ranges::none_of(questions, is_positional) && vocabulary_->encode(context, context_);
    if (!separable) context_.clear();
    for (std::size_t number = 0; number < questions.size(); ++number) {
        const Question& question = questions[number];
        if (separable) {
            vocabulary_->encode(question.prompt, paths_);
        } else {
            vocabulary_->encode(
                fmt::format("{} {}", context_for(question, context), question.prompt), paths_);
        }
        const std::size_t asked = paths_.size();
        if (context_.size() + asked == path_starts_.back()) {
            throw InputError("a question has no text: its context and its prompt are both empty");
        }
        finish(number);
        const std::size_t length =
            context_.size() + std::max(asked + 1, paths_.size()) - 1 - path_starts_.back();
        if (length > max_input_tokens) {
            throw InputError(fmt::format(
                "the question \"{:.60}\" has {} tokens with its context, more than the limit of {}",
                question.prompt, length, max_input_tokens));
        }
        end_path(paths_.size() - asked);
    }
}

bool Packer::add_sequence(std::string_view context, std::span<const Question> questions,
                          Rows& rows) {
    if (vocabulary_->sequences() || !is_one_sequence(questions)) return false;
    clear();
    order_.clear();  // the length of the sequence at each question
    for (std::size_t done = 0; const Question& question : questions) {
        const std::string_view read = context_for(question, context);
        if (!vocabulary_->encode(read.substr(std::exchange(done, read.size())), paths_))
            return false;
        order_.push_back(paths_.size());
    }
    if (order_[0] == 0 || paths_.size() > max_input_tokens) return false;
    paths_.push_back(Vocabulary::padding);
    end_path(0);

    const std::int64_t start = std::ssize(rows.tokens);
    add_tokens(std::array<std::size_t, 1>{0}, rows);
    for (std::size_t number = 0; number < questions.size(); ++number) {
        rows.readouts.push_back(start + static_cast<std::int64_t>(order_[number]) - 1);
        rows.targets.push_back(vocabulary_->id(questions[number].answer));
    }
    rows.end_row();
    return true;
}

void Packer::add(std::string_view context, std::span<const Question> questions, Rows& rows) {
    if (add_sequence(context, questions, rows)) return;
    tokenize(context, questions, [&](std::size_t number) {
        paths_.push_back(vocabulary_->id(questions[number].answer));
    });
    add_rows(rows);
}

void Packer::add_answered(std::string_view context, std::span<const Question> questions,
                          Rows& rows) {
    if (layout_ != Layout::every_token && add_sequence(context, questions, rows)) return;
    tokenize(context, questions, [&](std::size_t number) {
        if (vocabulary_->answers() == Answers::scratchpad) {
            if (const auto& text = questions[number].scratchpad) vocabulary_->encode(*text, paths_);
            paths_.push_back(vocabulary_->answer_mark());
        }
        vocabulary_->encode_answer(questions[number].answer, paths_);
        if (vocabulary_->sequences()) paths_.push_back(vocabulary_->end_mark());
    });
    add_rows(rows);
}

void Packer::add(const Tree& tree, Rows& rows) {
    clear();
    context_ = tree.context;
    for (const Branch& branch : tree.branches) {
        paths_.insert(paths_.end(), branch.ids.begin(), branch.ids.end());
        end_path(branch.targets);
    }
    add_rows(rows);
}

Tree Packer::tree_of(std::string_view context, std::span<const Question> questions) {
    tokenize(context, questions, [](std::size_t /*number*/) {});
    Tree tree{context_};
    for (std::size_t number = 0; number < questions.size(); ++number) {
        tree.branches.push_back({{path(number).begin(), path(number).end()}});
    }
    return tree;
}

void Packer::add_rows(Rows& rows) {
    order_.resize(path_starts_.size() - 1);
    if (order_.empty()) return;
    std::iota(order_.begin(), order_.end(), 0);
    if (layout_ != Layout::trees) {
        for (const std::size_t& number : order_) add_row({&number, 1}, rows);
        return;
    }
    // In sorted order, each path shares all that it can with the one before it.
    std::ranges::sort(order_, [&](std::size_t left, std::size_t right) {
        return std::ranges::lexicographical_compare(input(left), input(right));
    });
    add_row(order_, rows);
}

void Packer::add_row(std::span<const std::size_t> paths, Rows& rows) {
    const std::int64_t start = std::ssize(rows.tokens);
    const std::size_t first_readout = rows.readouts.size();
    add_tokens(paths, rows);
    if (layout_ == Layout::every_token) {
        rows.targets.resize(first_readout);
        rows.targets.insert(rows.targets.end(), rows.tokens.begin() + start + 1, rows.tokens.end());
        rows.targets.push_back(path(paths[0]).back());
        rows.readouts.resize(rows.targets.size());
        std::iota(rows.readouts.end() - (std::ssize(rows.tokens) - start), rows.readouts.end(),
                  start);
    }
    rows.end_row();
}

void Packer::add_tokens(std::span<const std::size_t> paths, Rows& rows) {
    const std::int64_t start = std::ssize(rows.tokens);
    const std::int64_t shared = std::ssize(context_);
    rows.tokens.insert(rows.tokens.end(), context_.begin(), context_.end());
    for (auto* list : {&rows.positions, &rows.previous, &rows.ends}) list->resize(start + shared);
    std::iota(rows.positions.begin() + start, rows.positions.end(), 0);
    std::iota(rows.previous.begin() + start, rows.previous.end(), start - 1);
    if (shared > 0) rows.previous[start] = -1;

    const auto token_before = [&](std::size_t depth) {
        if (depth > 0) return trail_[depth - 1];
        return shared > 0 ? start + shared - 1 : -1;
    };
    const auto back_up_to = [&](std::size_t depth) {
        for (; trail_.size() > depth; trail_.pop_back()) {
            rows.ends[trail_.back()] = std::ssize(rows.tokens);
        }
    };
    const std::size_t first_readout = rows.readouts.size();
    const std::size_t first_path = std::ranges::min(paths);
    const std::size_t first_target = target_starts_[first_path];
    rows.readouts.resize(first_readout + target_starts_[first_path + paths.size()] - first_target);
    rows.targets.resize(rows.readouts.size());
    Ids before;
    for (const std::size_t number : paths) {
        const Ids ids = input(number);
        const std::size_t common = std::ranges::mismatch(before, ids).in1 - before.begin();
        rows.branched = rows.branched || common < before.size();
        back_up_to(common);
        for (const std::int64_t id : ids.subspan(common)) {
            rows.previous.push_back(token_before(trail_.size()));
            rows.positions.push_back(shared + std::ssize(trail_));
            rows.ends.push_back(0);
            trail_.push_back(std::ssize(rows.tokens));
            rows.tokens.push_back(id);
        }
        for (std::size_t target = target_starts_[number + 1], depth = ids.size();
             target-- > target_starts_[number]; --depth) {
            rows.readouts[first_readout + target - first_target] = token_before(depth);
            rows.targets[first_readout + target - first_target] = path(number)[depth];
        }
        before = ids;
    }
    back_up_to(0);
    const std::int64_t end = std::ssize(rows.tokens);
    std::fill_n(rows.ends.begin() + start, shared, end);
}

}  // namespace tomnn::host

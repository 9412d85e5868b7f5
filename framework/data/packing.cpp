#include "data/packing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "tomnn/error.hpp"

namespace tomnn::host {

void Rows::clear() {
    for (auto* list : {&tokens, &positions, &previous, &ends, &readouts, &targets}) list->clear();
    row_starts.resize(1);
    readout_starts.resize(1);
    branched = false;
}

void Packer::add(std::string_view context, std::span<const Question> questions, Rows& rows) {
    if (questions.empty()) return;
    tokenize(context, questions);
    order_.resize(questions.size());
    std::iota(order_.begin(), order_.end(), 0);
    if (layout_ != Layout::trees) {
        for (const std::size_t& question : order_) add_row({&question, 1}, rows);
        return;
    }
    // In sorted order, each prompt shares all that it can with the one before it.
    std::ranges::sort(order_, [&](std::size_t left, std::size_t right) {
        return std::ranges::lexicographical_compare(prompt(left), prompt(right));
    });
    add_row(order_, rows);
}

void Packer::tokenize(std::string_view context, std::span<const Question> questions) {
    context_.clear();
    prompts_.clear();
    answers_.clear();
    prompt_starts_.assign(1, 0);
    const bool separable = vocabulary_->encode(context, context_);
    if (!separable) context_.clear();
    for (const Question& question : questions) {
        if (separable) {
            vocabulary_->encode(question.prompt, prompts_);
        } else {
            vocabulary_->encode(fmt::format("{} {}", context, question.prompt), prompts_);
        }
        const std::size_t length = context_.size() + prompts_.size() - prompt_starts_.back();
        if (length == 0) {
            throw InputError("a question has no text: its context and its prompt are both empty");
        }
        if (length > max_input_tokens) {
            throw InputError(fmt::format(
                "the question \"{:.60}\" has {} tokens with its context, more than the limit of {}",
                question.prompt, length, max_input_tokens));
        }
        prompt_starts_.push_back(prompts_.size());
        answers_.push_back(vocabulary_->id(question.answer));
    }
}

Packer::Ids Packer::prompt(std::size_t question) const {
    return Ids(prompts_).subspan(prompt_starts_[question],
                                 prompt_starts_[question + 1] - prompt_starts_[question]);
}

void Packer::add_row(std::span<const std::size_t> questions, Rows& rows) {
    const std::int64_t start = std::ssize(rows.tokens);
    const std::int64_t shared = std::ssize(context_);
    rows.tokens.insert(rows.tokens.end(), context_.begin(), context_.end());
    for (auto* list : {&rows.positions, &rows.previous, &rows.ends}) list->resize(start + shared);
    std::iota(rows.positions.begin() + start, rows.positions.end(), 0);
    std::iota(rows.previous.begin() + start, rows.previous.end(), start - 1);
    if (shared > 0) rows.previous[start] = -1;

    const auto tip = [&] {
        if (!path_.empty()) return path_.back();
        return shared > 0 ? start + shared - 1 : -1;
    };
    const auto back_up_to = [&](std::size_t depth) {
        for (; path_.size() > depth; path_.pop_back()) {
            rows.ends[path_.back()] = std::ssize(rows.tokens);
        }
    };
    const std::size_t first_readout = rows.readouts.size();
    const std::size_t first_question = std::ranges::min(questions);
    rows.readouts.resize(first_readout + questions.size());
    rows.targets.resize(rows.readouts.size());
    Ids before;
    for (const std::size_t question : questions) {
        const Ids ids = prompt(question);
        const std::size_t common = std::ranges::mismatch(before, ids).in1 - before.begin();
        rows.branched = rows.branched || common < before.size();
        back_up_to(common);
        for (const std::int64_t id : ids.subspan(common)) {
            rows.previous.push_back(tip());
            rows.positions.push_back(shared + std::ssize(path_));
            rows.ends.push_back(0);
            path_.push_back(std::ssize(rows.tokens));
            rows.tokens.push_back(id);
        }
        rows.readouts[first_readout + question - first_question] = tip();
        rows.targets[first_readout + question - first_question] = answers_[question];
        before = ids;
    }
    back_up_to(0);
    const std::int64_t end = std::ssize(rows.tokens);
    std::fill_n(rows.ends.begin() + start, shared, end);

    if (layout_ == Layout::every_token) {
        rows.targets.insert(rows.targets.end() - 1, rows.tokens.begin() + start + 1,
                            rows.tokens.end());
        rows.readouts.resize(rows.targets.size());
        std::iota(rows.readouts.end() - (end - start), rows.readouts.end(), start);
    }
    rows.row_starts.push_back(end);
    rows.readout_starts.push_back(std::ssize(rows.readouts));
}

}  // namespace tomnn::host

#include "kinds.hpp"

#include <set>

namespace mad {
namespace {

using tomnn::Settings;
using Tokens = std::vector<int>;
using Guesses = std::map<std::string, Tokens>;

int between(int first, int end, Random& random) {
    return first + static_cast<int>(random.below(end - first));
}

void require_vocabulary(const Settings& settings, int vocabulary, std::int64_t least) {
    if (vocabulary < least)
        settings.reject("vocabulary", fmt::format("is too small here; use at least {}", least));
}

/// Kinds in which the sequence itself says which value a key has.
struct InContext : Kind {
    InContext() { trains_on_every_token = true; }

    Guesses shortcuts(const Sequence& sequence, std::int64_t position) const override {
        Tokens values;
        for (const int token : std::span(sequence.tokens).first(position + 1)) {
            if (token >= first_answer && token < end_of_answers) values.push_back(token);
        }
        if (values.empty()) values = {first_answer};
        return {{"last_value", {values.back()}}, {"any_value_so_far", values}};
    }

    /// Each token of a value is due at the token before it.
    static void add_pair(Sequence& sequence, const Tokens& key, const Tokens& value, bool asked) {
        for (const int token : key) sequence.add(token);
        for (const int token : value) {
            if (asked) sequence.targets.back() = token;
            sequence.add(token);
        }
    }

    /// The last token is only predicted.
    static Sequence finished(Sequence sequence, bool for_training) {
        if (for_training)
            sequence.targets.assign(sequence.tokens.begin() + 1, sequence.tokens.end());
        sequence.tokens.pop_back();
        sequence.targets.resize(sequence.tokens.size());
        return sequence;
    }
};

class Recall : public InContext {
  public:
    Recall(int vocabulary, int noise_tokens, double noise, const Settings& settings)
        : vocabulary_(vocabulary), noise_(noise) {
        require_vocabulary(settings, vocabulary, noise_tokens + 4);
        end_of_answers = vocabulary - noise_tokens;
        first_answer = end_of_answers / 2;
        shortest = 4;
    }

    Sequence draw(std::int64_t length, bool for_training, Random& random) const override {
        Sequence sequence;
        std::map<int, int> values;
        const std::int64_t pairs = length / 2 - 1, surely_no_noise = random.below(pairs);
        for (std::int64_t pair = 0; pair < pairs; ++pair) {
            if (pair != surely_no_noise && random.uniform() < noise_) {
                sequence.add(between(end_of_answers, vocabulary_, random));
                sequence.add(between(end_of_answers, vocabulary_, random));
                continue;
            }
            const int key = between(0, first_answer, random);
            const auto [known, is_new] =
                values.emplace(key, between(first_answer, end_of_answers, random));
            add_pair(sequence, {key}, {known->second}, !is_new);
        }
        const auto& [key, value] = *std::next(values.begin(), random.below(std::ssize(values)));
        add_pair(sequence, {key}, {value}, true);
        return finished(std::move(sequence), for_training);
    }

  private:
    int vocabulary_;
    double noise_;
};

class FuzzyRecall : public InContext {
  public:
    FuzzyRecall(int vocabulary, const Settings& settings)
        : padding_(vocabulary - 1), longest_run_(settings.integer("longest_run")) {
        require_vocabulary(settings, vocabulary, std::max<std::int64_t>(5, 2 * longest_run_ + 1));
        first_answer = padding_ / 2;
        end_of_answers = padding_;
        shortest = 6 * longest_run_;
        in_pairs = false;
    }

    /// One pair stands somewhere inside, and again at the end, so that there is always a question.
    Sequence draw(std::int64_t length, bool for_training, Random& random) const override {
        const auto run = [&](bool any_size, int first, int end) {
            const std::int64_t size = any_size ? 1 + random.below(longest_run_) : longest_run_;
            return tomnn::tasks::draw_different(size, first, end, random);
        };
        const auto any_key = [&] { return run(for_training, 0, first_answer); };
        std::map<Tokens, Tokens> values;
        const auto value_of = [&](const Tokens& key) -> const Tokens& {
            return values.emplace(key, run(true, first_answer, end_of_answers)).first->second;
        };
        Sequence body;
        std::set<Tokens> shown;
        const auto show = [&](const Tokens& key) {
            add_pair(body, key, value_of(key), !shown.insert(key).second);
        };

        const Tokens probe = any_key();
        const std::int64_t probe_size = std::ssize(probe) + std::ssize(value_of(probe));
        const std::int64_t room = length - probe_size - 2 * longest_run_;
        const std::int64_t probe_place = random.below(room - probe_size + 1);
        while (body.size() < probe_place) show(any_key());
        show(probe);
        while (body.size() < room) show(any_key());
        show(probe);

        body.tokens.insert(body.tokens.begin(), length + 1 - body.size(), padding_);
        body.targets.insert(body.targets.begin(), length + 1 - std::ssize(body.targets),
                            Sequence::no_target);
        return finished(std::move(body), for_training);
    }

  private:
    int padding_;
    std::int64_t longest_run_;
};

class SelectiveCopy : public Kind {
  public:
    SelectiveCopy(int vocabulary, const Settings& settings)
        : blank_(vocabulary - 2), copied_(settings.integer("copied")) {
        require_vocabulary(settings, vocabulary, 4);
        end_of_answers = blank_;
        shortest = 2 * copied_ + 1;
        in_pairs = false;
    }

    Sequence draw(std::int64_t length, bool /*for_training*/, Random& random) const override {
        std::vector<int> blanks_before(copied_);
        for (std::int64_t blank = shortest; blank < length; ++blank)
            ++blanks_before[random.below(copied_)];
        Sequence sequence;
        Tokens due;
        for (const int blanks : blanks_before) {
            for (int blank = 0; blank < blanks; ++blank) sequence.add(blank_);
            sequence.add(due.emplace_back(between(0, blank_, random)));
        }
        sequence.add(blank_ + 1);
        for (const int token : due) sequence.add(blank_, token);
        return sequence;
    }

    Guesses shortcuts(const Sequence& sequence, std::int64_t /*position*/) const override {
        Tokens shown = sequence.tokens;
        std::erase_if(shown, [&](int token) { return token >= blank_; });
        const auto count = [&](int token) { return std::ranges::count(shown, token); };
        return {{"first_token", {shown.front()}},
                {"commonest_token", {std::ranges::max(shown, {}, count)}}};
    }

  private:
    int blank_;
    std::int64_t copied_;
};

class Memorization : public Kind {
  public:
    Memorization(int vocabulary, const Settings& settings, Random fixed) : mark_(vocabulary - 1) {
        require_vocabulary(settings, vocabulary, 5);
        first_answer = mark_ / 2;
        end_of_answers = mark_;
        for (int value = first_answer; value < end_of_answers; ++value) values_.push_back(value);
        fixed.shuffle(values_);
    }

    Sequence draw(std::int64_t length, bool /*for_training*/, Random& random) const override {
        Sequence sequence;
        while (sequence.size() < length) {
            const int key = between(0, first_answer, random);
            sequence.add(key);
            sequence.add(mark_, values_[key]);
        }
        return sequence;
    }

    Guesses shortcuts(const Sequence& sequence, std::int64_t position) const override {
        return {{"value_of_same_rank", {first_answer + sequence.tokens[position - 1]}}};
    }

  private:
    int mark_;
    Tokens values_;  // by key
};

template <class Plain>
std::unique_ptr<Kind> make(int vocabulary, const Settings& settings, Random /*fixed*/) {
    return std::make_unique<Plain>(vocabulary, settings);
}

std::unique_ptr<Kind> recall(int vocabulary, const Settings& settings, Random /*fixed*/) {
    return std::make_unique<Recall>(vocabulary, 0, 0, settings);
}

std::unique_ptr<Kind> noisy_recall(int vocabulary, const Settings& settings, Random /*fixed*/) {
    constexpr int noise_tokens = 16;
    return std::make_unique<Recall>(vocabulary, noise_tokens, settings.number("noise"), settings);
}

std::unique_ptr<Kind> memorization(int vocabulary, const Settings& settings, Random fixed) {
    return std::make_unique<Memorization>(vocabulary, settings, fixed);
}

}  // namespace

const std::map<std::string, Base>& kinds() {
    static const std::map<std::string, Base> all{
        {"recall", {16, 128, 12800, recall}},
        {"noisy_recall", {32, 128, 12800, noisy_recall}},
        {"fuzzy_recall", {16, 128, 12800, make<FuzzyRecall>}},
        {"selective_copy", {16, 256, 12800, make<SelectiveCopy>}},
        {"memorization", {256, 32, 256, memorization}}};
    return all;
}

}  // namespace mad

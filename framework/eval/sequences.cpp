#include "eval/sequences.hpp"

#include <numeric>
#include <set>

#include "eval/argmax.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

using TokenIds = std::vector<std::int64_t>;

/// Decoding puts a space after a point, and after a sign.
bool is_same_number(std::string written, const std::string& answer) {
    for (const char* mark : {". ", "- "}) {
        if (const std::size_t at = written.find(mark); at != std::string::npos)
            written.erase(at + 1, 1);
    }
    return !plain_number(answer).empty() && plain_number(written) == plain_number(answer);
}

/// One question on its way to a prediction.
struct Pending {
    const Question* question;
    std::size_t owner;
    TokenIds prompt;  ///< in the end with the model's scratchpad
    /// Its choices or, without any, its answer; each with the end mark.
    std::vector<TokenIds> candidates = {};
    std::optional<TokenIds> own_answer = {};  ///< if it wrote one
    std::optional<std::string> scratchpad = {};
    bool out_of_room = false;
};

class SequenceScorer {
  public:
    SequenceScorer(Decoder& decoder, const Vocabulary& vocabulary,
                   const ChoiceFilter& choice_filter, std::span<const Example> examples)
        : decoder_(decoder), vocabulary_(vocabulary), choice_filter_(choice_filter) {
        Packer packer(vocabulary, Layout::trees);
        for (const Example& example : examples) {
            Tree tree = packer.tree_of(example.context, example.questions);
            for (std::size_t number = 0; number < example.questions.size(); ++number) {
                const Question& question = example.questions[number];
                Pending& added = pending_.emplace_back(
                    Pending{&question, contexts_.size(), std::move(tree.branches[number].ids)});
                for (const std::string& text :
                     question.choices.empty() ? std::vector{question.answer} : question.choices) {
                    vocabulary.encode(text, added.candidates.emplace_back());
                    added.candidates.back().push_back(vocabulary.end_mark());
                }
            }
            contexts_.push_back({std::move(tree.context)});
        }
    }

    void write(std::int64_t room) {
        std::vector<Tree> prompts = contexts_;
        std::vector<Pending*> writers;
        TokenIds limits;
        for (Pending& one : pending_) {
            if (!has_scratchpad() && !one.question->choices.empty()) continue;
            prompts[one.owner].branches.push_back({one.prompt});
            writers.push_back(&one);
            limits.push_back(limit_for(one, room));
        }
        std::vector<TokenIds> written = decoder_.write(prompts, limits, vocabulary_.end_mark());
        for (std::size_t at = 0; at < writers.size(); ++at)
            take(std::move(written[at]), *writers[at]);
    }

    std::vector<Prediction> predict() const {
        std::vector<Tree> trees = contexts_;
        for (const Pending& one : pending_) {
            if (one.out_of_room) continue;
            for (const TokenIds& candidate : one.candidates) {
                Branch& branch =
                    trees[one.owner].branches.emplace_back(Branch{one.prompt, candidate.size()});
                branch.ids.insert(branch.ids.end(), candidate.begin(), candidate.end());
            }
        }
        const Readings readings = decoder_.read(trees);
        std::vector<Prediction> predictions;
        std::size_t next = 0;
        for (const Pending& one : pending_) {
            Prediction& made = predictions.emplace_back(
                one.out_of_room ? Prediction{std::vector<double>(one.candidates.size()), "", ""}
                                : prediction_for(one, readings, next));
            made.scratchpad = one.scratchpad;
            made.out_of_room = one.out_of_room;
        }
        return predictions;
    }

  private:
    bool has_scratchpad() const { return vocabulary_.answers() == Answers::scratchpad; }

    std::int64_t limit_for(const Pending& one, std::int64_t room) const {
        const std::int64_t left =
            room - std::ssize(contexts_[one.owner].context) - std::ssize(one.prompt);
        const std::int64_t longest =
            std::ssize(std::ranges::max(one.candidates, {}, &TokenIds::size));
        if (has_scratchpad()) return std::max<std::int64_t>(1, left - longest);
        if (one.question->answer.empty()) return std::max<std::int64_t>(1, left);
        // Past the answer's length it is wrong already, and writes on only to be read.
        return std::max(longest, std::min(left, 2 * longest + 8));
    }

    void take(TokenIds written, Pending& one) const {
        if (has_scratchpad()) {
            const auto mark = std::ranges::find_if(written, [&](std::int64_t id) {
                return id == vocabulary_.answer_mark() || id == vocabulary_.end_mark();
            });
            one.scratchpad = vocabulary_.decode({written.begin(), mark});
            one.out_of_room = mark == written.end();
            one.prompt.insert(one.prompt.end(), written.begin(), mark);
            one.prompt.push_back(vocabulary_.answer_mark());
            written.erase(
                written.begin(),
                mark != written.end() && *mark == vocabulary_.answer_mark() ? mark + 1 : mark);
        }
        one.own_answer = std::move(written);
    }

    /// In the spelling of a candidate, if it is one.
    std::string text_of(const TokenIds& ids, const Pending& one) const {
        if (ids.empty() || ids.back() != vocabulary_.end_mark())
            return vocabulary_.decode(ids) + " …";
        const std::size_t place = std::ranges::find(one.candidates, ids) - one.candidates.begin();
        if (place == one.candidates.size() || std::ranges::count(ids, Vocabulary::unknown) > 0) {
            return vocabulary_.decode(std::span(ids).first(ids.size() - 1));
        }
        return one.question->choices.empty() ? one.question->answer : one.question->choices[place];
    }

    Prediction prediction_for(const Pending& one, const Readings& readings,
                              std::size_t& next) const {
        const Question& question = *one.question;
        Prediction prediction;
        Argmax best;
        std::set<TokenIds> offered;
        TokenIds greedy;  // as far as it follows any candidate, and one token more
        bool finite = true;
        for (const TokenIds& candidate : one.candidates) {
            const auto logs = std::span(readings.log_probabilities).subspan(next, candidate.size());
            const auto favourites = std::span(readings.favourites).subspan(next, candidate.size());
            next += candidate.size();
            const double total = std::accumulate(logs.begin(), logs.end(), 0.0);
            finite = finite && !std::isnan(total);
            const bool scored = std::ranges::count(candidate, Vocabulary::unknown) == 0 &&
                                offered.insert(candidate).second;
            if (scored) best.offer(std::ssize(prediction.probabilities), total);
            prediction.probabilities.push_back(scored ? std::exp(total) : 0);
            const auto agreed = std::ranges::mismatch(favourites, candidate).in1;
            const auto known =
                std::min<std::size_t>(candidate.size(), agreed - favourites.begin() + 1);
            if (known > greedy.size())
                greedy.assign(favourites.begin(), favourites.begin() + known);
        }
        if (!finite) return prediction;
        prediction.token = text_of(one.own_answer.value_or(greedy), one);
        if (question.choices.empty()) {
            if (is_same_number(prediction.token, question.answer))
                prediction.token = question.answer;
            prediction.choice = prediction.token;
        } else if (best.index() >= 0 && (question.answer.empty() ||
                                         choice_filter_.unscorable_choices(question).empty())) {
            prediction.choice = question.choices[best.index()];
        }
        return prediction;
    }

    Decoder& decoder_;
    const Vocabulary& vocabulary_;
    const ChoiceFilter& choice_filter_;
    std::vector<Tree> contexts_;  // without branches
    std::vector<Pending> pending_;
};

}  // namespace

std::vector<Prediction> answer_in_sequences(Decoder& decoder, const Vocabulary& vocabulary,
                                            const ChoiceFilter& choice_filter, std::int64_t room,
                                            std::span<const Example> examples) {
    SequenceScorer scorer(decoder, vocabulary, choice_filter, examples);
    scorer.write(room);
    return scorer.predict();
}

}  // namespace tomnn::host

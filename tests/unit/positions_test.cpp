// Sequences with a target at each position.

#include "data/packing.hpp"
#include "data/question_keys.hpp"
#include "support.hpp"

BOOST_AUTO_TEST_SUITE(positions)
using namespace tomnn;

namespace {

Example random_sequence(Random& random) {
    const std::array words{"a", "b", "c", "a b", "c."};
    std::vector<std::string> tokens(1 + random.below(12));
    std::vector<std::optional<std::string>> targets(tokens.size());
    for (std::string& token : tokens) token = words.at(random.below(5));
    for (std::int64_t count = 1 + random.below(12); count > 0; --count)
        targets[random.below(std::ssize(targets))] = words.at(random.below(3));
    return per_position(tokens, targets);
}

/// For each read-out, the tokens that lead to it and then its target.
std::vector<std::vector<std::int64_t>> questions_in(const host::Rows& rows) {
    std::vector<std::vector<std::int64_t>> all;
    for (std::size_t at = 0; at < rows.readouts.size(); ++at) {
        auto& ids = all.emplace_back(1, rows.targets[at]);
        for (auto token = rows.readouts[at]; token >= 0; token = rows.previous[token])
            ids.insert(ids.begin(), rows.tokens[token]);
    }
    return all;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_sequence_is_one_row_and_asks_what_a_question_for_each_position_would) {
    Random random(0);
    for (int trial = 0; trial < 400; ++trial) {
        const bool spans_positions = trial % 2 == 1;  // "b c" is then one token
        const host::Vocabulary vocabulary({{"a", "b", "c", "."}, {"b c"}}, spans_positions);
        const Example example = random_sequence(random);
        for (const auto layout : {host::Layout::trees, host::Layout::chains}) {
            host::Packer packer(vocabulary, layout);
            host::Rows together, apart;
            packer.add_answered(example.context, example.questions, together);
            for (const Question& question : example.questions) {
                const Question plain{"", question.answer, {}};
                packer.add(context_for(question, example.context), {&plain, 1}, apart);
            }
            BOOST_TEST((questions_in(together) == questions_in(apart)), example.context);
            if (spans_positions) continue;
            BOOST_TEST(together.row_starts.size() == 2);
            BOOST_TEST(std::ssize(together.tokens) == together.readouts.back() + 1);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_sequence_is_held_out_as_a_whole) {
    const host::Vocabulary vocabulary({{"a", "b"}}, true);
    const auto first_key = [&](const char* last) {
        return host::QuestionKeys(vocabulary, per_position({"a", last}, {"a", "b"})).questions[0];
    };
    BOOST_TEST(first_key("a") == first_key("a"));
    BOOST_TEST(first_key("a") != first_key("b"));
    BOOST_CHECK_THROW(per_position({"a"}, {}), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()

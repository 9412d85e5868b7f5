#include <set>

#include "data/vocabulary.hpp"
#include "external/reading.hpp"
#include "support.hpp"
#include "tomnn/hard_questions.hpp"
#include "tomnn/text.hpp"

BOOST_AUTO_TEST_SUITE(replies)
using namespace tomnn;
using Readings = std::vector<std::pair<std::string, std::string>>;

BOOST_AUTO_TEST_CASE(a_reply_gives_the_one_choice_that_it_settles_on) {
    const Question question{"", "red_box", {"red_box", "box", "jar", "1.5", "1"}};
    for (const auto& [reply, choice] : Readings{{"It is in the Red Box.", "red_box"},
                                                {"the box", "box"},
                                                {"jar\nShe took it from the box.", "jar"},
                                                {"Not the box. The answer is: **jar**", "jar"},
                                                {"<think>box? jar?</think> jar", "jar"},
                                                {"So $\\boxed{1.50}$", "1.5"},
                                                {"I make it 1.5.", "1.5"},
                                                {"(C)", "jar"},
                                                {"A", ""},
                                                {"<think>the box", ""},
                                                {"The box or the jar", ""},
                                                {"red_box\nbox\njar", ""},
                                                {"ajar, in a boxcar, or 11", ""}}) {
        BOOST_TEST(host::answer_in(reply, question, "B. box\nC. jar") == choice, reply);
    }
}

BOOST_AUTO_TEST_CASE(what_a_reply_gives_does_not_depend_on_which_choice_is_right) {
    const std::vector<std::string> choices{"A", "no", "no way", "1", "1.0", "Yes."};
    const std::vector<std::string> pieces{"A",  "a",   "no", "way", "1",
                                          ".0", "yes", " ",  "\n",  "answer:"};
    Random random(3);
    for (int trial = 0; trial < 2000; ++trial) {
        std::string reply;
        for (auto left = random.below(5); left > 0; --left)
            reply += pieces[random.below(std::ssize(pieces))];
        const std::string first = host::answer_in(reply, {"", choices[0], choices}, "");
        for (const std::string& right : choices)
            BOOST_TEST_REQUIRE(host::answer_in(reply, {"", right, choices}, "") == first, reply);
    }
}

BOOST_AUTO_TEST_CASE(a_written_number_is_the_last_one_and_counts_in_any_spelling) {
    for (const auto& [reply, answer] : Readings{{"-1200", "-1200.0"},
                                                {"From 5 it falls to -1,200.", "-1200.0"},
                                                {"5 - 1205\n#### -1200.00", "-1200.0"},
                                                {"It is 5-1200", "1200"},
                                                {"3 -1200", "3 -1200"},
                                                {"No idea", ""}}) {
        BOOST_TEST(host::answer_in(reply, {"", "-1200.0", {}}, "") == answer, reply);
    }
    BOOST_TEST(host::stated_answer("7", {"", "007", {}}) == "7");
    BOOST_TEST(host::answer_in("a b", {"", "A B", {}}, "") == "a b");
    for (const char* text : {"", "-", ".", "1.", "1,23", "1234,567", "1.2.3", "1e3", "1 2"})
        BOOST_TEST(plain_number(text).empty(), text);
    BOOST_TEST(plain_number("12345678901234567890123.0") == "12345678901234567890123");
}

BOOST_AUTO_TEST_CASE(digits_keep_the_bounds_of_numbers) {
    const host::Vocabulary vocabulary =
        host::Vocabulary(Lexicon{{"12", "x1", "+"}}, true, WordBreaks::unicode,
                         host::Answers::sequence)
            .in_digits();
    const host::Vocabulary stored(vocabulary.tokens(), vocabulary.breaks(), vocabulary.answers());
    Random random(5);
    for (int trial = 0; trial < 200; ++trial) {
        const std::string text =
            std::to_string(random.below(2000)) + " " + std::to_string(random.below(20)) + " + x1";
        std::vector<std::int64_t> ids;
        stored.encode(text, ids);
        BOOST_TEST_REQUIRE(ids.size() == text.size() - 4);
        BOOST_TEST_REQUIRE(stored.decode(ids) == text);
    }
}

BOOST_AUTO_TEST_CASE(hard_questions_bring_each_rule_to_chance) {
    Random random(7);
    std::vector<RightRules> candidates(6400);
    for (RightRules& right : candidates) {
        for (const int bit : {0, 1, 63}) right |= RightRules{random.uniform() < 0.7} << bit;
    }
    const auto picked = pick_hard_questions(candidates, 200, 0.25, random);
    BOOST_TEST(std::set(picked.begin(), picked.end()).size() == 200U);
    for (const int bit : {0, 1, 63}) {
        const auto right = std::ranges::count_if(
            picked, [&](std::int64_t at) { return (candidates[at] >> bit & 1) != 0; });
        BOOST_TEST(std::abs(right - 50) <= 2);
    }
}

BOOST_AUTO_TEST_SUITE_END()

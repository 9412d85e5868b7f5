#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <set>

#include "data/packing.hpp"
#include "report/table.hpp"
#include "support.hpp"
#include "system/limits.hpp"

BOOST_AUTO_TEST_SUITE(host_side)
using namespace tomnn;
using support::has;

namespace {

std::string tokens_in(const host::Vocabulary& vocabulary, std::string_view text) {
    std::vector<std::int64_t> ids;
    vocabulary.encode(text, ids);
    std::string joined;
    for (const std::int64_t id : ids) joined += vocabulary.tokens()[id] + "|";
    return joined;
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_tightest_control_group_of_either_version_counts) {
    const auto limits = [](const std::string& groups,
                           const std::map<std::string, std::string>& files) {
        const auto root =
            std::filesystem::temp_directory_path() / fmt::format("tomnn-groups-{}", getpid());
        host::write_file(root / "proc/self/cgroup", groups);
        for (const auto& [name, text] : files)
            host::write_file(root / "sys/fs/cgroup" / name, text);
        const host::GroupLimits found = host::group_limits(root);
        std::filesystem::remove_all(root);
        return fmt::format("{} {}", found.cores, found.bytes);
    };
    BOOST_TEST(limits("0::/a/b\n", {{"a/cpu.max", "150000 100000\n"},
                                    {"a/b/cpu.max", "max 100000\n"},
                                    {"a/memory.max", "max\n"},
                                    {"a/b/memory.max", "4096\n"}}) == "1.5 4096");
    const std::string old = "5:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n0::/\n";
    BOOST_TEST(limits(old, {{"cpu,cpuacct/cpu.cfs_quota_us", "300000\n"},
                            {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                            {"memory/memory.limit_in_bytes", "9223372036854771712\n"},
                            {"memory/docker/x/memory.limit_in_bytes", "8192\n"}}) == "3 8192");
    BOOST_TEST(limits(old, {{"cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                            {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}) == "inf inf");
}

BOOST_AUTO_TEST_CASE(the_longest_token_that_ends_on_a_boundary_wins) {
    const Lexicon lexicon{{"ice box", "ice", "Zoë"}, {"left the room.", "left", ", and"}};
    BOOST_TEST(tokens_in({lexicon, true}, "Zoë left  the\nroom.ice boxes, and ice box") ==
               "Zoë|left the room.|ice|<unk>|, and|ice box|");
    BOOST_TEST(tokens_in({lexicon, false}, "left the room. ice box") == "left|the|room|.|ice box|");
}

BOOST_AUTO_TEST_CASE(unicode_spaces_and_marks_end_a_word_except_in_runs_of_version_1) {
    const Lexicon lexicon{{"tin", "then left", "“", "”", "—", "é", "“tin”—then"}};
    const std::string text = "“tin” —é then\u00a0left\u3000tiné “tin”—then";
    BOOST_TEST(tokens_in({lexicon, true}, text) == "“|tin|”|—|é|then left|<unk>|“tin”—then|");
    BOOST_TEST(tokens_in({lexicon, true, WordBreaks::ascii}, text) ==
               "<unk>|<unk>|<unk>|“tin”—then|");
}

BOOST_AUTO_TEST_CASE(each_read_out_sees_exactly_its_context_a_space_and_its_prompt) {
    const host::Vocabulary vocabulary({{"a", "b", "c"}, {"a b", "b c a"}},
                                      true);  // phrases that can span the space
    Random random(5);
    const auto text = [&](std::int64_t words) {
        std::string made;
        for (; words > 0; --words) made += {static_cast<char>('a' + random.below(3)), ' '};
        return made;
    };
    for (const host::Layout layout : {host::Layout::trees, host::Layout::chains}) {
        host::Packer packer(vocabulary, layout);
        host::Rows rows;
        std::vector<std::string> inputs;
        for (int example = 0; example < 200; ++example) {
            const std::string context = text(1 + random.below(5));
            std::vector<Question> questions(1 + random.below(6));
            for (Question& question : questions) {
                question.prompt = text(random.below(4));
                inputs.push_back(context + " " + question.prompt);
            }
            packer.add(context, questions, rows);
        }
        for (std::size_t question = 0; question < inputs.size(); ++question) {
            std::vector<std::int64_t> expected, by_mask, by_previous;
            vocabulary.encode(inputs[question], expected);
            const std::int64_t last = rows.readouts.at(question);
            for (std::int64_t token = 0; token <= last; ++token) {
                if (last >= rows.ends[token]) continue;
                BOOST_TEST_REQUIRE(rows.positions[token] == std::ssize(by_mask));
                by_mask.push_back(rows.tokens[token]);
            }
            for (std::int64_t token = last; token >= 0; token = rows.previous[token]) {
                by_previous.insert(by_previous.begin(), rows.tokens[token]);
            }
            BOOST_TEST_REQUIRE(by_mask == expected);
            BOOST_TEST_REQUIRE(by_previous == expected);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_loss_on_every_token_predicts_the_next_one_then_the_answer) {
    const host::Vocabulary vocabulary({{"a", "b", "c", "d"}}, true);  // ids 2 to 5
    host::Rows rows;
    host::Packer(vocabulary, host::Layout::every_token)
        .add("a b", std::vector<Question>{{"c", "d", {}}, {"", "a", {}}}, rows);
    BOOST_TEST(rows.readouts == (std::vector<std::int64_t>{0, 1, 2, 3, 4}));
    BOOST_TEST(rows.targets == (std::vector<std::int64_t>{3, 4, 5, 3, 2}));
}

BOOST_AUTO_TEST_CASE(any_value_comes_back_from_its_toml) {
    Random random(9);
    const std::vector<std::string> pieces{"a", "\"", "\\", "\n", "\t", "\x01", "\x7f",
                                          "é", "#",  "'",  "[",  ".",  " "};
    for (int trial = 0; trial < 1000; ++trial) {
        std::string text;
        for (auto left = random.below(8); left > 0; --left) {
            text += pieces[random.below(std::ssize(pieces))];
        }
        const double number =
            std::ldexp(random.normal(), static_cast<int>(random.below(200)) - 100);
        for (const Value& value : {Value(text), Value(number), Value(std::round(number)),
                                   Value(std::vector{text, text})}) {
            BOOST_TEST_REQUIRE(
                (host::parse_layer("key = " + to_toml(value), "f").keys.at("key").value == value),
                to_toml(value));
        }
    }
}

BOOST_AUTO_TEST_CASE(toml_that_would_break_the_parser_is_refused_with_its_line) {
    std::string dotted = "a";
    for (int part = 0; part < 200000; ++part) dotted += ".a";
    for (const std::string& line :
         {dotted + " = 1", "[" + dotted + "]", "a = " + std::string(100000, '['),
          std::string("[[[a]]]"), std::string("a = “x”"), std::string("a\xc2\xa0= 1"),
          std::string("a = \"\"\"\\ é\"\"\"")}) {
        BOOST_TEST(support::refusal([&] {
                       host::parse_layer("# é.é\n" + line, "f");
                   }).starts_with("f:2: "),
                   line.substr(0, 20));
    }
}

BOOST_AUTO_TEST_CASE(any_text_makes_a_harmless_and_distinct_file_name) {
    std::set<std::string> names;
    const std::vector<std::string> texts{"",
                                         ".",
                                         "..",
                                         "../x",
                                         "/x",
                                         "x",
                                         "-x",
                                         "a b",
                                         "a_b",
                                         "a/b",
                                         "<script>",
                                         "=1+1",
                                         "é",
                                         "è",
                                         std::string(999, 'a'),
                                         std::string(998, 'a')};
    for (const std::string& text : texts) {
        const std::string name = host::file_name_for(text);
        BOOST_TEST((name.size() < 140 && !has(name, "/") && !has(name, "..") &&
                    name.find_first_of(".-") != 0 && names.insert(name).second),
                   name);
    }
}

BOOST_AUTO_TEST_CASE(cells_stay_text_in_every_format) {
    const report::Table table{{"name"}, 1, {{"=1+1"}, {"<b>a_b%|\\&\x1b"}}};
    BOOST_TEST(has(render(table, "csv"), "\n'=1+1\n"));
    BOOST_TEST(has(render(table, "html"), "<td>&lt;b&gt;a_b%|\\&amp; </td>"));
    BOOST_TEST(has(render(table, "markdown"), R"(| &lt;b&gt;a\_b%\|\\&amp;  |)"));
    BOOST_TEST(has(render(table, "latex"),
                   R"(\textless{}b\textgreater{}a\_b\%\textbar{}\textbackslash{}\&)"));
    BOOST_TEST(!has(render(table, "text"), "\x1b"));
}

BOOST_AUTO_TEST_SUITE_END()

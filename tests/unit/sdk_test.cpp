#include <cmath>
#include <set>

#include "support.hpp"
#include "tomnn/csv.hpp"
#include "tomnn/questions.hpp"
#include "tomnn/safetensors.hpp"
#include "tomnn/text.hpp"

BOOST_AUTO_TEST_SUITE(sdk)
using namespace tomnn;
using namespace std::string_literals;

BOOST_AUTO_TEST_CASE(a_permutation_is_a_bijection_at_any_size) {
    for (const std::int64_t size : {1, 2, 3, 4, 5, 31, 64, 65, 1000, 11664}) {
        const Permutation shuffled(size, Random(size));
        std::set<std::int64_t> seen;
        for (std::int64_t index = 0; index < size; ++index) seen.insert(shuffled(index));
        BOOST_TEST((std::ssize(seen) == size && *seen.begin() == 0 && *seen.rbegin() == size - 1));
    }
}

BOOST_AUTO_TEST_CASE(the_generator_is_splitmix64_with_the_moments_it_claims) {
    BOOST_TEST(Random::scramble(0x9e3779b97f4a7c15) ==
               0xe220a8397b1dcdafU);  // its first output from 0
    Random random(1);
    double sum = 0;
    double squares = 0;
    for (int draw = 0; draw < 100000; ++draw) {
        const double value = random.normal();
        sum += value;
        squares += value * value;
    }
    BOOST_TEST(std::abs(sum / 1e5) < 0.01);
    BOOST_TEST(std::abs(squares / 1e5 - 1) < 0.02);
}

BOOST_AUTO_TEST_CASE(intervals_match_the_textbook) {
    Tally tally;
    for (int trial = 0; trial < 100; ++trial) tally.add(trial < 80 ? 1 : 0, "");
    BOOST_TEST(std::abs(tally.proportion().low - 0.7112) < 1e-4);  // Wilson, 80 of 100
    BOOST_TEST(std::abs(tally.proportion().high - 0.8666) < 1e-4);
    const Estimate seeds = mean_of(std::vector{1.0, 2.0, 3.0, 4.0, 5.0});  // t(4) = 2.7764
    BOOST_TEST(std::abs(seeds.high - (3 + 2.7764 * std::sqrt(0.5))) < 1e-4);
}

BOOST_AUTO_TEST_CASE(one_cluster_gives_no_interval_and_copies_of_a_story_narrow_none) {
    for (const int right : {0, 2, 4}) {  // of four stories
        Tally once, ten_times, alone;
        for (int question = 0; question < 40; ++question) {
            const std::string story = std::string(story_cluster) + std::to_string(question % 4);
            const double value = question % 4 < right ? 1 : 0;
            if (question < 4) once.add(value, story);
            ten_times.add(value, story);
            alone.add(value, "only");
        }
        BOOST_TEST(std::abs(once.proportion().low - ten_times.proportion().low) < 1e-9);
        BOOST_TEST(std::abs(once.proportion().high - ten_times.proportion().high) < 1e-9);
        BOOST_TEST(std::isnan(alone.proportion().low));
    }
}

BOOST_AUTO_TEST_CASE(every_encoding_and_line_end_decodes_to_the_same_text) {
    for (const std::string& saved :
         {"Zo\xc3\xab\na\n"s, "\xef\xbb\xbfZo\xc3\xab\r\na\r"s,
          "\xff\xfeZ\0o\0\xeb\0\r\0\n\0a\0\n\0"s, "\0Z\0o\0\xeb\0\n\0a\0\n"s,
          "Z\0o\0\xeb\0\n\0a\0\n\0"s, "\0\0\0Z\0\0\0o\0\0\0\xeb\0\0\0\n\0\0\0a\0\0\0\n"s}) {
        BOOST_TEST(decode_text(saved, "f") == "Zo\xc3\xab\na\n");
    }
    BOOST_TEST(decode_text("\xff\xfe\x3d\xd8\x00\xde"s, "f") ==
               "\xf0\x9f\x98\x80");  // a surrogate pair
    BOOST_TEST(support::refusal([] {
                   decode_text("a\nZo\xeb\n", "f");
               }).starts_with("f:2: this is not valid UTF-8"));
}

BOOST_AUTO_TEST_CASE(any_text_comes_back_from_csv_and_none_is_a_formula) {
    Random random(3);
    constexpr std::string_view letters = "ab ,;\"\n=+-@1";
    for (int trial = 0; trial < 2000; ++trial) {
        std::string text;
        for (auto left = random.below(7); left > 0; --left) {
            text += letters[random.below(std::ssize(letters))];
        }
        std::vector<std::string> fields;
        read_csv("x," + csv_field(text) + "\n", ',', "f", [&](CsvRecord& record) {
            fields = record.fields;
            return true;
        });
        BOOST_TEST_REQUIRE((fields.at(1) == text || fields[1] == "'" + text));
        BOOST_TEST_REQUIRE(fields[1].find_first_of("=+@") != 0U);
    }
    BOOST_TEST(csv_field("-0.5") == "-0.5");
    BOOST_TEST(csv_field("-1+1") == "'-1+1");
}

BOOST_AUTO_TEST_CASE(any_cut_or_changed_byte_of_a_safetensors_file_is_noticed) {
    std::string file;
    write_safetensors({{{"a", {"U8", {3}, "xyz"}}, {"b", {"F32", {1, 2}, "12345678"}}},
                       {{"note", "\"checksum\":\""}}},
                      [&](std::string_view piece) { file += piece; });
    BOOST_TEST(parse_safetensors(file, "f").tensors.at("b").bytes == "12345678");
    for (std::size_t at = 0; at < file.size(); ++at) {
        std::string changed = file;
        changed[at] ^= 1;
        BOOST_TEST_REQUIRE(
            support::refusal([&] { parse_safetensors(changed, "f"); }).starts_with("f is damaged"));
        BOOST_TEST_REQUIRE(support::refusal([&] {
                               parse_safetensors(std::string_view(file).substr(0, at), "f");
                           }).starts_with("f is damaged"));
    }
}

BOOST_AUTO_TEST_SUITE_END()

#include "../fuzz/targets.hpp"
#include "support.hpp"

BOOST_AUTO_TEST_CASE(parsers_accept_or_refuse_the_fuzz_corpus_and_seeded_mutations_of_it) {
    tomnn::Random random(11);
    for (const auto& [name, target] : fuzz::targets()) {
        for (const auto& entry :
             std::filesystem::directory_iterator(std::filesystem::path(FUZZ_CORPUS) / name)) {
            const std::string original(tomnn::host::MappedFile(entry.path()).bytes());
            for (int trial = 0; trial < 300; ++trial) {
                std::string input = original;
                for (int edit = 0; edit < trial % 4; ++edit) {
                    input[random.below(std::ssize(input))] =
                        original[random.below(std::ssize(input))];
                }
                BOOST_TEST_CONTEXT(entry.path() << " as " << input) {
                    BOOST_REQUIRE_NO_THROW(fuzz::feed(target, input));
                }
            }
        }
    }
}

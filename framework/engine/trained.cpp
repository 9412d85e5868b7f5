#include "engine/trained.hpp"

#include "engine/tensor_file.hpp"

namespace tomnn::engine {

void StoredVocabulary::save(const host::RunFolder& folder) const {
    host::write_json(folder.vocabulary(),
                     {{"size", size.vocabulary},
                      {"positions", size.positions},
                      {"tokens", vocabulary.tokens()},
                      {"untrained", untrained}},
                     -1);
}

StoredVocabulary StoredVocabulary::load(const host::RunFolder& folder) {
    const host::Json stored = host::read_json(folder.vocabulary());
    return {host::Vocabulary(stored.at("tokens").get<std::vector<std::string>>()),
            {stored.at("size"), stored.at("positions")},
            stored.at("untrained")};
}

Trained::Trained(const host::RunFolder& folder, const host::RunSpec& spec, c10::Device device)
    : words(StoredVocabulary::load(folder)), network(spec, words.size, device) {
    load_tensors(folder.weights(), network.state());
}

}  // namespace tomnn::engine

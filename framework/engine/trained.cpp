#include "engine/trained.hpp"

#include "engine/tensor_file.hpp"

namespace tomnn::engine {

Trained::Trained(const host::RunFolder& folder, const host::RunSpec& spec, c10::Device device,
                 const Listener& listener)
    : words(host::StoredVocabulary::load(folder)), network(spec, words.size, device) {
    load_weights(folder.weights(), network.state(), listener);
}

}  // namespace tomnn::engine

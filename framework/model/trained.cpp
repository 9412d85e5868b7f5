#include "model/trained.hpp"

#include "model/tensor_file.hpp"

namespace tomnn::host {

Trained::Trained(const RunFolder& folder, const RunSpec& spec, c10::Device device,
                 const Listener& listener)
    : words(StoredVocabulary::load(folder)), network(spec, words.size, device) {
    load_weights(folder.weights(), network.state(), listener);
}

}  // namespace tomnn::host

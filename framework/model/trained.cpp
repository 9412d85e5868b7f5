#include "model/trained.hpp"

#include "model/tensor_file.hpp"

namespace tomnn::host {

Trained::Trained(const SavedModel& saved, const RunSpec& spec, c10::Device device,
                 const Listener& listener)
    : words(StoredVocabulary::load(saved.run)), network(spec, words.size, device) {
    load_weights(saved.file, network.state(), listener);
}

}  // namespace tomnn::host

#pragma once

#include <functional>
#include <vector>

#include "data/packing.hpp"
#include "tomnn/nn/batch.hpp"

namespace tomnn::host {

struct LabelledBatch {
    nn::Batch batch;
    nn::Tensor targets;  ///< [readouts]
};

/// Packs rows on all threads, and joins them into a batch on the model's device.
class Batcher {
  public:
    /// Adds items `begin` to `end` to the rows. It is called from several threads.
    using Fill = std::function<void(std::int64_t begin, std::int64_t end, Packer&, Rows&)>;

    Batcher(const Vocabulary& vocabulary, Layout layout, bool padded, c10::Device device);

    /// One copy takes the batch to a GPU. It is queued, not awaited, so the next batch is packed
    /// while the device works.
    LabelledBatch make(std::int64_t items, const Fill& fill);
    /// Of questions to be answered.
    LabelledBatch make(std::span<const Example> examples);

  private:
    struct Part {
        Packer packer;
        Rows rows;
    };
    std::vector<Part> parts_;
    bool padded_;
    c10::Device device_;
};

}  // namespace tomnn::host

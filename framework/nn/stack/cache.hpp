#pragma once

#include <vector>

#include "nn/stack/interceptor.hpp"

namespace tomnn::nn {

/// Lets a Stack go on from each read-out of a batch, one token at a time. It first intercepts the
/// pass over that batch, and then one for each next(). Sequences are aligned at their ends.
class Cache : public Interceptor {
  public:
    explicit Cache(const Batch& prompts);

    /// After the first pass: whether it knows all that the model does.
    bool is_complete() const { return complete_; }
    /// Drops all sequences but these.
    void keep(const Tensor& sequences);
    /// The batch that adds one of `tokens` to each sequence.
    Batch next(const Tensor& tokens);

    Tensor attend(const Tensor& qkv, const Batch& batch, Heads heads,
                  const Placing& placing) override;
    Tensor convolve(const Tensor& x, const Tensor& weight, const Batch& batch) override;
    Tensor recur(const Tensor& x, const reference::Steps& steps,
                 const std::function<Tensor()>& at_once) override;
    void note_unknown_operation() override { complete_ = false; }

  private:
    bool is_first_pass() const { return paths_.defined(); }
    /// From [tokens, ...] to [sequences, columns, ...], with zeros before a sequence starts.
    Tensor along_paths(const Tensor& x) const;

    Tensor paths_;               // [sequences, columns]: tokens of the first batch, or -1
    Tensor lengths_;             // [sequences]
    std::int64_t columns_ = 0;   // the length of the longest
    std::vector<Tensor> slots_;  // [sequences, ...] for each operation of a pass
    std::size_t slot_ = 0;
    bool complete_ = true;
};

}  // namespace tomnn::nn

#pragma once

// What stands behind Predictor::record and Predictor::predict_with.

#include <map>

#include "nn/stack/interceptor.hpp"
#include "tomnn/inside.hpp"

namespace tomnn::host {

/// Shows each site of one pass to visit(), and goes on with what that returns.
class SiteWalker : public nn::Interceptor {
  public:
    void enter(std::int64_t layer) override;
    nn::Tensor tap(std::string_view name, const nn::Tensor& x) override;
    nn::Tensor attend(const nn::Tensor& qkv, const nn::Batch& batch, nn::Heads heads,
                      const nn::Placing& placing) override;

  protected:
    virtual nn::Tensor visit(const Site& site, const nn::Tensor& x) = 0;

  private:
    std::int64_t layer_ = 0;
    std::map<std::string, std::int64_t> calls_;
};

/// For a batch of one row.
class Recorder : public SiteWalker {
  public:
    nn::Tensor attend(const nn::Tensor& qkv, const nn::Batch& batch, nn::Heads heads,
                      const nn::Placing& placing) override;
    std::vector<Activation> activations;

  private:
    nn::Tensor visit(const Site& site, const nn::Tensor& x) override;
};

/// Row r of the batch gets the edits of trials[owners[r]].
class Editor : public SiteWalker {
  public:
    Editor(const nn::Batch& batch, std::span<const Trial> trials,
           std::span<const std::size_t> owners);
    /// After the pass.
    void require_all_made() const;

  private:
    struct Placed {
        const Edit* edit;
        std::int64_t first, count;  // tokens of the batch
        bool made = false;
    };
    nn::Tensor visit(const Site& site, const nn::Tensor& x) override;

    std::vector<Placed> edits_;
};

}  // namespace tomnn::host

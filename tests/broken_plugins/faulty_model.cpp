// A model that is sound but for the fault that its option names.

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "tomnn/nn/kernels.hpp"
#include "tomnn/nn/model.hpp"
#include "tomnn/nn/shape.hpp"

namespace {

using namespace tomnn;

class FaultyModel : public nn::Model {
  public:
    static Options options() {
        const Options shared = nn::shape_options();
        return {Option::text("fault", "none", ""), Option::integer("at_step", 1, ""),
                Option::integer("width", 1, "Unused; its default is not that of llama."),
                *std::ranges::find(shared, "initialization", &Option::name)};
    }
    static ModelCost cost(const ModelSetup& setup) {
        if (setup.settings.text("fault") == "crashes_in_cost") std::raise(SIGSEGV);
        if (setup.settings.text("fault") == "exits_in_cost") std::exit(0);
        const std::int64_t words = setup.vocabulary_size;
        const bool miscounts = setup.settings.text("fault") == "miscounts";
        return {.parameters = words * words + (miscounts ? 0 : words),
                .checkpointed_floats_per_token = 1};
    }

    explicit FaultyModel(const ModelSetup& setup)
        : fault_(setup.settings.text("fault")),
          at_step_(setup.settings.integer("at_step")),
          table_(register_parameter("table",
                                    at::randn({setup.vocabulary_size, setup.vocabulary_size}))),
          scale_(register_parameter("scale", at::full({1, 1, setup.vocabulary_size}, NAN))),
          steps_(register_buffer("steps", at::zeros({}, at::kLong))),
          unsaved_(at::randn({setup.vocabulary_size})) {
        nn::initialize(*this, "kaiming", setup.seed);
        static int made = 0;
        if (fault_ == "unseeded") scale_.detach().add_(++made);
    }

    nn::Tensor forward(const nn::Batch& batch) override {
        const nn::Tensor words = nn::checkpointed(
            batch, at::embedding(table_, batch.tokens), [this](const nn::Tensor& x) {
                const bool drifts = fault_ == "own_dropout" && is_training();
                return at::dropout(x * scale_, 0.1, is_training()) * (drifts ? ++calls_ : 1);
            });
        const bool peeks = fault_ == "peeks" || (fault_ == "peeks_in_training" && is_training());
        nn::Tensor logits = batch.read(peeks ? words + words.roll(-1, 1) : words.cumsum(1));
        if (fault_ == "batch_mates") logits = logits * batch.rows;
        if (fault_ == "mean_gradient")
            logits = logits.detach() + (logits - logits.detach()) / batch.rows;
        if (fault_ == "unsaved") logits = logits + unsaved_;
        if (is_training()) steps_ += 1;
        if (is_training() && steps_.item<std::int64_t>() < at_step_) return logits;
        if (fault_ == "throws") throw std::runtime_error("out of cheese");
        if (fault_ == "libtorch_error") return logits.view({-1, 1000003});
        if (fault_ == "crashes") std::raise(SIGSEGV);
        if (fault_ == "exits") std::exit(0);
        if (fault_ == "wrong_shape") return words;
        return fault_ == "nan" ? logits * std::nan("") : logits;
    }

  private:
    std::string fault_;
    std::int64_t at_step_;
    nn::Tensor table_, scale_, steps_, unsaved_;
    int calls_ = 0;
};

}  // namespace

TOMNN_MODEL(FaultyModel, "faulty_model", "Broken on purpose")

// A model that is sound but for the fault that its option names.

#include <ATen/ATen.h>

#include <csignal>
#include <cstdlib>

#include "tomnn/nn/model.hpp"

namespace {

using namespace tomnn;

class FaultyModel : public nn::Model {
  public:
    static Options options() {
        return {Option::text("fault", "none", ""), Option::integer("at_step", 1, ""),
                Option::integer("width", 1, "Unused; its default is not that of llama.")};
    }
    static ModelCost cost(const ModelSetup& setup) {
        return {.parameters = setup.vocabulary_size * setup.vocabulary_size};
    }

    explicit FaultyModel(const ModelSetup& setup)
        : fault_(setup.settings.text("fault")),
          at_step_(setup.settings.integer("at_step")),
          table_(register_parameter("table",
                                    at::randn({setup.vocabulary_size, setup.vocabulary_size}))),
          steps_(register_buffer("steps", at::zeros({}, at::kLong))) {}

    nn::Tensor forward(const nn::Batch& batch) override {
        const nn::Tensor words =
            at::dropout(at::embedding(table_, batch.tokens), 0.1, is_training());
        nn::Tensor logits =
            batch.read(fault_ == "peeks" ? words + words.roll(-1, 1) : words.cumsum(1));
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
    nn::Tensor table_, steps_;
};

}  // namespace

TOMNN_MODEL(FaultyModel, "faulty_model", "Broken on purpose")

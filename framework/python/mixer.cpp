#include "nn/stack/state_counter.hpp"
#include "nn/tree_index.hpp"
#include "python/kinds.hpp"
#include "python/mirror.hpp"
#include "tomnn/nn/mixer_stack.hpp"

namespace tomnn::python {
namespace {

class PythonMixer : public Mirror<nn::Mixer> {
  public:
    PythonMixer(const std::string& reference, const ModelSetup& setup, std::int64_t layer)
        : Mirror(reference, setup.settings,
                 {{"seed", Random(setup.seed).stream(layer).next()},
                  {"width", setup.settings.integer("width")},
                  {"layer", layer},
                  {"positions", setup.positions}},
                 setup) {}

    /// The module knows no trees, so it gets a row for each path from a root to a leaf.
    nn::States forward(const nn::States& x, const nn::Pass& pass) override {
        ++visits;
        return pass.across(x, [&](const at::Tensor& tokens, const nn::Batch& batch) {
            const nn::Paths paths = nn::TreeIndex::of(batch)->paths(/*fork=*/false);
            const at::Tensor grid = paths.trunks.t().contiguous();
            const at::Tensor rows = nn::gather(tokens, grid.flatten()).unflatten(0, grid.sizes());
            const Tensors outputs = run("forward", {rows}, batch);
            if (outputs.size() > 1) pass.add_loss(outputs[1]);
            if (batch.step >= 0) {
                for (const auto& [name, value] : declared_scalars()) pass.log(name, value);
            }
            return outputs[0]
                .transpose(0, 1)
                .flatten(0, 1)
                .index_select(0, paths.places)
                .to(tokens.scalar_type());
        });
    }

    std::int64_t visits = 0;  ///< how often it has run, which under loops is more than once a pass
};

using PythonMixers = std::vector<std::shared_ptr<PythonMixer>>;

class PythonStack : public nn::MixerStack {
  public:
    /// `own` fills `made`, as the stack is built.
    PythonStack(const ModelSetup& setup, const nn::Mixers& own, const PythonMixers& made)
        : MixerStack(setup, own), mixers_(made) {
        // Only now, so that the stack has not drawn their weights anew.
        for (const auto& mixer : mixers_) mixer->register_tensors();
    }

    std::optional<std::int64_t> state_size(std::int64_t length) override {
        for (const auto& mixer : mixers_) mixer->visits = 0;
        nn::StateCount count = nn::count_state(*this, length);
        for (const auto& mixer : mixers_) {
            const auto own = mixer->declared_state_size(length);
            if (!own) return std::nullopt;
            count.numbers += *own * mixer->visits;
        }
        return count.numbers;
    }

  private:
    PythonMixers mixers_;
};

}  // namespace

std::shared_ptr<nn::Model> make_stack(const std::vector<std::string>& references,
                                      const ModelSetup& setup) {
    const std::vector<std::string>& names = setup.settings.texts("mixers");
    PythonMixers made;
    std::int64_t next_layer = 0;  // the stack makes its layers in order
    nn::Mixers own;
    for (const std::string& reference : references) {
        own[reference] = [&, reference](const ModelSetup& given) {
            while (names[next_layer % std::ssize(names)] != reference) ++next_layer;
            return made.emplace_back(std::make_shared<PythonMixer>(reference, given, next_layer++));
        };
    }
    return std::make_shared<PythonStack>(setup, own, made);
}

}  // namespace tomnn::python

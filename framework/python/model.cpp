#include "external/prompt.hpp"
#include "external/protocol.hpp"
#include "python/kinds.hpp"
#include "python/mirror.hpp"

namespace tomnn::python {
namespace {

/// It answers through the very code of `tomnn score --hf`.
class Pretrained : public nn::TextModel {
  public:
    explicit Pretrained(const Object& object)
        : object_(object), vocabulary_size_(object.call("vocabulary_size").value) {}

    std::int64_t vocabulary_size() const override { return vocabulary_size_; }

    std::vector<Tokens> tokenize(std::span<const Example> examples) const override {
        std::vector<Tokens> all;
        for (const Json& one : object_.call("tokenize", posed(examples)).value)
            all.push_back({one[0], one[1]});
        return all;
    }

    std::vector<Prediction> predict(std::span<const Example> examples) override {
        Json replies = object_.call("answer", posed(examples)).value;
        std::vector<Prediction> predictions;
        for (const Example& example : examples) {
            for (const Question& question : example.questions) {
                Json& reply = replies.at(predictions.size());
                reply["id"] = "";
                predictions.push_back(host::prediction_in(reply, "", question));
            }
        }
        return predictions;
    }

  private:
    static Json posed(std::span<const Example> examples) {
        Json all = Json::array();
        for (const Example& example : examples) {
            for (const Question& question : example.questions) {
                all.push_back(
                    Json::array({host::filled(host::plain_template, example.context, question),
                                 question.choices, question.answer}));
            }
        }
        return {{"questions", std::move(all)}};
    }

    const Object& object_;
    std::int64_t vocabulary_size_;
};

class PythonModel : public Mirror<nn::Model> {
  public:
    PythonModel(const std::string& reference, bool has_tokenizer, const ModelSetup& setup)
        : Mirror(reference, setup.settings,
                 {{"seed", setup.seed},
                  {"vocabulary_size", setup.vocabulary_size},
                  {"positions", setup.positions}}) {
        register_tensors();
        if (has_tokenizer) text_.emplace(object_);
    }

    at::Tensor forward(const nn::Batch& batch) override {
        const Tensors outputs = run("forward", {batch.tokens, batch.readouts}, batch);
        extra_loss_ = outputs.size() > 1 ? outputs[1] : at::Tensor();
        return outputs[0];
    }

    at::Tensor extra_loss() override { return std::exchange(extra_loss_, {}); }

    std::map<std::string, at::Tensor> logged_scalars() override { return declared_scalars(); }

    Tensors hidden_states(const nn::Batch& batch) override {
        return run("hidden_states", {batch.tokens, batch.readouts}, batch);
    }

    nn::ParameterRole role(const std::string& name) const override {
        return declared_role(name).value_or(Model::role(name));
    }

    std::optional<std::int64_t> state_size(std::int64_t length) override {
        return declared_state_size(length);
    }

    nn::HuggingFaceModel hugging_face() const override {
        nn::HuggingFaceModel model;
        if (object_.call("can_export").value == false) return model;
        model.save = [this](const std::filesystem::path& folder, const std::string& config) {
            object_.call("export", {{"folder", folder.string()}, {"config", Json::parse(config)}});
        };
        return model;
    }

    nn::TextModel* text_model() override { return text_ ? &*text_ : nullptr; }

  private:
    std::optional<Pretrained> text_;
    at::Tensor extra_loss_;
};

}  // namespace

std::shared_ptr<nn::Model> make_model(const std::string& reference, bool has_tokenizer,
                                      const ModelSetup& setup) {
    return std::make_shared<PythonModel>(reference, has_tokenizer, setup);
}

}  // namespace tomnn::python

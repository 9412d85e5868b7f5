#include "model/loaded_model.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <torch/nn/modules/rnn.h>

#include <set>

#include "tomnn/remarks.hpp"

namespace tomnn::host {
namespace {

Tensor as_one_number(const Tensor& value, std::string_view what) {
    if (value.numel() != 1) {
        throw std::runtime_error(
            fmt::format("{} has the shape {}, and must be one number", what, value.sizes().vec()));
    }
    return value.reshape({}).to(at::kFloat);
}

}  // namespace

LoadedModel::LoadedModel(const Plugin& plugin, std::shared_ptr<ModelRequest> request,
                         c10::Device device)
    : plugin_(&plugin), request_(std::move(request)), device_(device) {
    const ModelSetup& setup = request_->setup;
    at::manual_seed(setup.seed);
    call_plugin(label(), "building its model", [&] {
        model_ = plugin.factories->model(setup);
        if (!device.is_meta()) return model_->to(device);
        // Module::to refuses the meta device, on which placement is tested without a GPU.
        for (const auto& [name, tensor] : state()) {
            tensor.unsafeGetTensorImpl()->shallow_copy_from(
                tensor.detach().to(device).getIntrusivePtr());
        }
    });
    const auto& given = setup.settings.entries();
    if (given.contains("initialization") &&
        given.at("initialization").value == Value(std::string("local")) && stack() == nullptr) {
        remark(setup.settings, "initialization",
               fmt::format("gives the weights of \"kaiming_uniform\" here, unless {} has a local "
                           "start of its own: it is not built on nn::Stack",
                           plugin.name));
    }
}

Batcher LoadedModel::batcher(const Vocabulary& vocabulary, bool every_token) const {
    const bool packed = takes_trees();
    const Layout per_answer = packed ? Layout::trees : Layout::chains;
    return {vocabulary, every_token ? Layout::every_token : per_answer, !packed, device_};
}

Tensor LoadedModel::logits(const nn::Batch& batch) const {
    return call_plugin(label(), "running forward", [&] {
        const Tensor logits = model_->forward(batch);
        const std::array wanted{batch.readouts.numel(), vocabulary_size()};
        if (!logits.defined() || logits.sizes() != at::IntArrayRef(wanted)) {
            throw std::runtime_error(fmt::format(
                "it returned logits of the wrong shape {}; they must be [readouts, vocabulary] = "
                "{}",
                logits.defined() ? logits.sizes().vec() : std::vector<std::int64_t>(), wanted));
        }
        return logits.to(at::kFloat);
    });
}

LabelledBatch LoadedModel::pack_text(Batcher& batcher, std::span<const Example> examples,
                                     bool whole_answers) const {
    const auto all = call_plugin(label(), "tokenising", [&] { return text()->tokenize(examples); });
    return batcher.make(std::ssize(all), [&](auto begin, auto end, Packer& packer, Rows& rows) {
        for (const auto& [ids, in_answer] : std::span(all).subspan(begin, end - begin)) {
            Branch branch{ids, whole_answers ? in_answer : 1};
            branch.ids.resize(ids.size() - in_answer + branch.targets);
            packer.add({{}, {std::move(branch)}}, rows);
        }
    });
}

Tensor LoadedModel::extra_loss() const {
    return call_plugin(label(), "giving its extra loss", [&] {
        const Tensor loss = model_->extra_loss();
        return loss.defined() ? as_one_number(loss, "it") : loss;
    });
}

NamedTensors LoadedModel::logged_scalars() const {
    return call_plugin(label(), "giving its logged scalars", [&] {
        NamedTensors scalars = model_->logged_scalars();
        for (auto& [name, value] : scalars) value = as_one_number(value, name).detach();
        return scalars;
    });
}

void LoadedModel::backward(const Tensor& loss) const {
    call_plugin(label(), "running backward", [&] { loss.backward(); });
}

NamedTensors LoadedModel::state() const {
    NamedTensors tensors;
    std::set<const void*> seen;
    for (const auto& group : {model_->named_parameters(), model_->named_buffers()}) {
        for (const auto& item : group) {
            if (item.value().defined() && seen.insert(item.value().unsafeGetTensorImpl()).second) {
                tensors[item.key()] = item.value();
            }
        }
    }
    return tensors;
}

std::vector<std::pair<std::string, Tensor>> LoadedModel::trainable() const {
    std::vector<std::pair<std::string, Tensor>> parameters;
    std::ranges::copy_if(state(), std::back_inserter(parameters),
                         [](const auto& item) { return item.second.requires_grad(); });
    return parameters;
}

bool LoadedModel::has_library_rnn() const {
    return std::ranges::any_of(model_->modules(), [](const auto& module) {
        return module->template as<torch::nn::LSTM>() || module->template as<torch::nn::GRU>() ||
               module->template as<torch::nn::RNN>();
    });
}

}  // namespace tomnn::host

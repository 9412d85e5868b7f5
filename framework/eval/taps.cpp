#include "eval/taps.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "system/plugin_call.hpp"

namespace tomnn::host {
namespace {

/// The fault is the evaluator's, although the model is running.
[[noreturn]] void refuse_edit(const Edit& edit, std::string_view problem) {
    throw PluginError(fmt::format(
        "an evaluator's edit of \"{}\" in layer {} {}; Predictor::record shows the sites "
        "and their shapes",
        edit.site.tap, edit.site.layer_name(), problem));
}

}  // namespace

void SiteWalker::enter(std::int64_t layer) {
    layer_ = layer;
    calls_.clear();
}

nn::Tensor SiteWalker::tap(std::string_view name, const nn::Tensor& x) {
    const std::string tap(name);
    return visit({tap, layer_, calls_[tap]++}, x);
}

nn::Tensor SiteWalker::attend(const nn::Tensor& qkv, const nn::Batch& batch, nn::Heads heads,
                              const nn::Placing& placing) {
    const nn::Tensor mixed = Interceptor::attend(qkv, batch, heads, placing);
    return tap(heads_tap, mixed.unflatten(1, {heads.count, heads.width})).flatten(1);
}

nn::Tensor Recorder::attend(const nn::Tensor& qkv, const nn::Batch& batch, nn::Heads heads,
                            const nn::Placing& placing) {
    tap(attention_tap, nn::reference::attention_weights(qkv, batch, heads, placing));
    return SiteWalker::attend(qkv, batch, heads, placing);
}

nn::Tensor Recorder::visit(const Site& site, const nn::Tensor& x) {
    const nn::Tensor values = x.to(at::kCPU, at::kFloat).contiguous();
    const float* first = values.const_data_ptr<float>();
    activations.push_back({site, values.sizes().vec(), {first, first + values.numel()}});
    return x;
}

Editor::Editor(const nn::Batch& batch, std::span<const Trial> trials,
               std::span<const std::size_t> owners) {
    const nn::Tensor on_host = batch.row_starts.cpu();
    const auto* starts = on_host.const_data_ptr<std::int64_t>();
    for (std::size_t row = 0; row < owners.size(); ++row) {
        const std::int64_t length = starts[row + 1] - starts[row];
        for (const Edit& edit : trials[owners[row]].edits) {
            if (edit.token < Edit::all || edit.token >= length)
                refuse_edit(edit, "names a token that is not there");
            const bool all = edit.token == Edit::all;
            edits_.push_back({&edit, starts[row] + (all ? 0 : edit.token), all ? length : 1});
        }
    }
}

nn::Tensor Editor::visit(const Site& site, const nn::Tensor& x) {
    nn::Tensor edited;
    for (auto& [edit, first, count, made] : edits_) {
        if (edit->site != site) continue;
        if (!edited.defined()) edited = x.clone();
        made = true;
        nn::Tensor place = edited.narrow(0, first, count);
        if (edit->part != Edit::all) {
            if (x.dim() < 2 || edit->part < 0 || edit->part >= x.size(1))
                refuse_edit(*edit, "names a part that is not there");
            place = place.select(1, edit->part);
        }
        if (edit->values.empty()) {
            place.zero_();
        } else if (std::ssize(edit->values) * count == place.numel()) {
            place.copy_(at::from_blob(const_cast<float*>(edit->values.data()),
                                      place.sizes().slice(1)));  // only read
        } else {
            refuse_edit(*edit, "has the wrong number of values");
        }
    }
    return edited.defined() ? edited : x;
}

void Editor::require_all_made() const {
    for (const Placed& placed : edits_) {
        if (!placed.made) refuse_edit(*placed.edit, "fits no site that can be changed");
    }
}

}  // namespace tomnn::host

// Makes a Plugin of what Python says of a class.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/hex.hpp>

#include <set>
#include "loader/python_parts.hpp"
#include "model/hardware.hpp"
#include "python/kinds.hpp"

namespace tomnn::python {
namespace {

using host::Plugin;

Value value_like(const Json& sample, const Json& value) {
    const bool is_list = sample.is_array();
    const Json& item = is_list ? sample[0] : sample;
    const auto as = [&]<class Item>(const Item& /*type*/) {
        return is_list ? Value(value.get<std::vector<Item>>()) : Value(value.get<Item>());
    };
    if (item.is_boolean()) return value.get<bool>();
    if (item.is_string()) return as(std::string());
    return item.is_number_integer() ? as(std::int64_t()) : as(0.0);
}

Option option_from(const Json& said) {
    const Json& sample = said.at("sample");
    const Json& preset = said.at("default");
    return {.name = said.at("name"),
            .default_value = preset.is_null() ? none : value_like(sample, preset),
            .help = said.at("help"),
            .choices = said.at("choices"),
            .is_path = said.at("is_path"),
            .sample = value_like(sample, sample),
            .takes_none = said.at("takes_none"),
            .takes_any_type = said.at("takes_any_type"),
            .is_required = said.at("is_required"),
            .is_table = said.at("is_table")};
}

Plugin described_by_python(const Json& recipe) {
    const Json said = call_host("load", {{"reference", recipe.at("reference")},
                                         {"pretrained", recipe.value("pretrained", "")}})
                          .value;
    const std::string name = said.at("name"), file = said.at("file");
    Plugin plugin{name,
                  said.at("kind"),
                  said.at("summary"),
                  file,
                  fmt::format("plugin '{}' ({})", name, file),
                  nullptr,
                  {}};
    for (const Json& option : said.at("options")) plugin.options.push_back(option_from(option));
    host::PythonSource& source = plugin.sources.emplace_back(said.at("source"));
    for (auto& kept : source.files) kept.text = boost::algorithm::unhex(kept.text);
    return plugin;
}

std::string build_of(const std::vector<host::PythonSource>& sources) {
    std::vector<std::string> checksums;
    std::set<std::string> packages;
    for (const host::PythonSource& source : sources) {
        checksums.push_back(source.checksum);
        for (const auto& [name, version] : source.packages)
            packages.insert(fmt::format("{} {}", name, version));
    }
    return fmt::format("{}{} with {}", host::source_mark, fmt::join(checksums, "+"),
                       fmt::join(packages, ", "));
}

/// Python code is built for real, since it may look at its own numbers.
ModelCost cost_of(const detail::MakeModel& make, const ModelSetup& setup) {
    const std::shared_ptr<nn::Model> model = make(setup);
    try {
        return detail::count_cost([&](const ModelSetup& /*same*/) { return model; }, setup);
    } catch (const std::runtime_error&) {
        if (host::usable_gpus() == 0) throw;
    }
    // It may have kernels that only a GPU runs. If it fails there too, the check says how.
    ModelCost cost{.packed_rows = model->packed_rows()};
    for (const at::Tensor& weight : model->parameters())
        cost.parameters += weight.requires_grad() ? weight.numel() : 0;
    cost.flops_per_token = 2 * static_cast<double>(cost.parameters);
    return cost;
}

detail::Factories model_factories(const detail::MakeModel& make) {
    return {.model = make, .model_cost = std::bind_front(cost_of, make)};
}

void require_kind(const Plugin& plugin, const std::string& kind) {
    if (kind.empty() || plugin.kind == kind) return;
    const std::map<std::string, std::string> marks{
        {"task", "derives from tomnn.Task"},
        {"evaluator", "derives from tomnn.Evaluator"},
        {"model", "is a torch.nn.Module whose constructor takes vocabulary_size"},
        {"mixer",
         "is a torch.nn.Module whose constructor takes no vocabulary_size, and is listed in the "
         "model.mixers of a stack"}};
    throw InputError(fmt::format(
        "{} is of the kind {}, not {}. One of the kind {} {}, and one of the kind {} {}",
        plugin.label, plugin.kind, kind, kind, marks.at(kind), plugin.kind, marks.at(plugin.kind)));
}

/// An option that the stack has already is the stack's. Mixers that share another each keep their
/// own default.
void add_mixer_options(Options& options, std::size_t of_stack, const Plugin& mixer) {
    for (const Option& option : mixer.options) {
        const auto same = std::ranges::find(options, option.name, &Option::name);
        if (same == options.end()) {
            options.push_back(option);
            continue;
        }
        if (same->typical().index() != option.typical().index() && !option.takes_any_type) {
            throw InputError(
                fmt::format("{} has the argument {}, which the stack or another mixer has with "
                            "another type; rename it",
                            mixer.label, option.name));
        }
        if (same < options.begin() + static_cast<std::ptrdiff_t>(of_stack) ||
            same->default_value == option.default_value)
            continue;
        same->default_value = none;
        same->takes_none = true;
    }
}

/// `none` tells each mixer to use its own default. Where a mixer has no default, or would take
/// `none` for a value, the manifest must set the shared option.
void require_unsettled(Options& options, std::size_t of_stack, const Options& of_mixers) {
    for (const Option& own : of_mixers) {
        const auto shared = std::ranges::find(options, own.name, &Option::name);
        if (shared < options.begin() + static_cast<std::ptrdiff_t>(of_stack)) continue;
        const bool reads_none =
            own.takes_none || std::holds_alternative<std::string>(own.typical());
        if (own.is_required || (reads_none && shared->default_value != own.default_value))
            shared->is_required = true;
    }
}

Plugin stack_of(const std::vector<std::string>& references, detail::Factories& factories) {
    Plugin stack = host::load_plugin(host::library_folder() / "plugins" / "stack.so");
    const std::size_t of_stack = stack.options.size();
    std::vector<std::string> labels;
    Options of_mixers;
    for (const std::string& reference : references) {
        const Plugin mixer = described_by_python({{"reference", reference}});
        require_kind(mixer, "mixer");
        add_mixer_options(stack.options, of_stack, mixer);
        std::ranges::find(stack.options, "mixers", &Option::name)->choices.push_back(reference);
        stack.sources.push_back(mixer.sources[0]);
        labels.push_back(mixer.label);
        of_mixers.insert(of_mixers.end(), mixer.options.begin(), mixer.options.end());
    }
    require_unsettled(stack.options, of_stack, of_mixers);
    stack.label = fmt::format("the stack with {}", fmt::join(labels, " and "));
    factories = model_factories(std::bind_front(make_stack, references));
    return stack;
}

Plugin plugin_for(const Json& recipe, detail::Factories& factories) {
    if (recipe.contains("mixers")) return stack_of(recipe["mixers"], factories);
    const std::string reference = recipe.at("reference");
    Plugin plugin = described_by_python(recipe);
    require_kind(plugin, recipe.value("kind", ""));
    if (plugin.kind == "mixer") {  // on its own, it is described and checked in a stack
        Plugin stack = stack_of({reference}, factories);
        std::ranges::find(stack.options, "mixers", &Option::name)->default_value =
            std::vector{reference};
        return stack;
    }
    if (reference == host::transformers_plugin) {
        plugin.label = "plugin 'transformers'";
        plugin.has_tokenizer = recipe.contains("pretrained");
        std::ranges::find(plugin.options, "pretrained", &Option::name)->names_parts = true;
    }
    if (plugin.kind == "task") factories.task = std::bind_front(make_task, reference);
    if (plugin.kind == "evaluator")
        factories.evaluator = std::bind_front(make_evaluator, reference);
    if (plugin.kind == "model")
        factories = model_factories(std::bind_front(make_model, reference, plugin.has_tokenizer));
    return plugin;
}

Plugin load(const Json& recipe) {
    auto factories = std::make_unique<detail::Factories>();
    Plugin plugin = plugin_for(recipe, *factories);
    plugin.build = build_of(plugin.sources);
    plugin.factories = factories.release();  // a plugin is never unloaded
    return plugin;
}

}  // namespace

void attach(Callback callback) {
    connect(callback);
    host::set_python_loader(load);
}

}  // namespace tomnn::python

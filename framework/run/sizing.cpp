#include "run/sizing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "system/signals.hpp"

namespace tomnn::host {
namespace {

constexpr double size_tolerance = 0.03;
/// The factor by which the last option may leave its proportion for the sake of a round first one.
constexpr std::int64_t most_distortion = 3;

class Sizer {
  public:
    Sizer(const RunSpec& spec, const CountParameters& count) : spec_(spec), count_(count) {
        const auto& entries = spec.model.settings.entries();
        for (const std::string& name : spec.sizing->texts("sized_by")) {
            const auto* value = entries.contains(name)
                                    ? std::get_if<std::int64_t>(&entries.at(name).value)
                                    : nullptr;
            if (value == nullptr || *value < 1) continue;
            names_.push_back(name);
            given_[name] = *value;
        }
        if (!names_.empty()) return;
        spec.sizing->reject(
            "parameters",
            fmt::format("finds none of {} among the whole numbers that {} takes; name the option "
                        "that makes it larger in model.sized_by",
                        to_toml(spec.sizing->texts("sized_by")), spec.model.plugin->name));
    }

    SizedOptions find() {
        counts_[given_] = count_(given_);  // options that do not fit are the user's to hear of
        const auto heads = spec_.model.settings.entries().find("heads");
        const auto* head_count = heads != spec_.model.settings.entries().end()
                                     ? std::get_if<std::int64_t>(&heads->second.value)
                                     : nullptr;
        // Round widths come first: kernels are faster at them, and rotary heads need them.
        const std::int64_t pairs = head_count != nullptr && *head_count > 0 ? 2 * *head_count : 2;
        std::optional<SizedOptions> distorted;
        for (const std::int64_t step : {std::lcm<std::int64_t>(8, pairs), pairs, std::int64_t{1}}) {
            for (const SizedOptions& near :
                 around(step, [&](auto value) { return scaled(value); }, names_[0])) {
                const SizedOptions made = names_.size() > 1 ? made_up(near) : near;
                if (miss(made) > size_tolerance) continue;
                const auto [less, more] =
                    std::minmax(near.at(names_.back()), made.at(names_.back()));
                if (more <= most_distortion * less) return made;
                if (!distorted) distorted = made;
            }
        }
        if (distorted) return *distorted;
        refuse();
    }

  private:
    SizedOptions scaled(std::int64_t first) const {
        SizedOptions options = given_;
        for (auto& [name, value] : options)
            value = std::max<std::int64_t>(1, value * first / given_.at(names_[0]));
        return options;
    }

    SizedOptions made_up(const SizedOptions& near) {
        const auto with = [&](std::int64_t value) {
            SizedOptions options = near;
            options[names_.back()] = value;
            return options;
        };
        const auto found = around(1, with, names_.back(), near.at(names_.back()));
        return found.empty() || miss(near) <= miss(found[0]) ? near : found[0];
    }

    /// The valid options on either side of the wanted size, the nearer first, among those that
    /// `at` gives for the multiples of `step`.
    template <class At>
    std::vector<SizedOptions> around(std::int64_t step, const At& at, const std::string& name,
                                     std::int64_t start = 0) {
        constexpr std::int64_t longest_gap = 16;
        const Option& option = *std::ranges::find(spec_.model.plugin->options, name, &Option::name);
        // Multiples up to `low` are too small or invalid, and from `high` on large enough.
        std::int64_t low = 0, high = std::llround(std::min(option.maximum, 1e6)) / step + 1;
        std::optional<SizedOptions> below, above;
        std::int64_t guess = (start > 0 ? start : given_.at(name)) / step;
        while (high - low > 1) {
            const std::int64_t first = guess = std::clamp(guess, low + 1, high - 1);
            while (guess < std::min(high, first + longest_gap) && !size_of(at(guess * step)))
                ++guess;
            const auto size = guess < high ? size_of(at(guess * step)) : std::nullopt;
            if (size && *size < spec_.wanted_parameters()) {
                // An option that has stopped adding parameters would be raised for ever.
                if (below && size == size_of(*below) && guess >= 2 * low) break;
                low = guess;
                below = at(guess * step);
            } else {
                high = first;
                if (size) above = at(guess * step);
            }
            guess = above || !size ? (low + high) / 2 : 2 * low;
        }
        std::vector<SizedOptions> found;
        for (const auto& side : {below, above}) {
            if (side) found.push_back(*side);
        }
        std::ranges::stable_sort(found, {}, [&](const SizedOptions& one) { return miss(one); });
        return found;
    }

    std::optional<std::int64_t> size_of(const SizedOptions& options) {
        const auto [known, added] = counts_.try_emplace(options);
        try {
            if (added) known->second = count_(options);
        } catch (const Interrupted&) {
            throw;
        } catch (const std::exception&) {
            return std::nullopt;  // such as a width that the heads do not divide
        }
        return known->second;
    }

    double miss(const SizedOptions& options) const {
        return std::abs(static_cast<double>(counts_.at(options).value_or(0)) /
                            static_cast<double>(spec_.wanted_parameters()) -
                        1);
    }

    [[noreturn]] void refuse() const {
        const auto& [options, size] = *std::ranges::min_element(counts_, {}, [&](const auto& item) {
            return item.second ? miss(item.first) : HUGE_VAL;
        });
        std::vector<std::string> values;
        for (const auto& [name, value] : options)
            values.push_back(fmt::format("{} = {}", name, value));
        spec_.sizing->reject(
            "parameters",
            fmt::format("is out of reach: the nearest that {} comes is {}, with {}. Ask for that "
                        "many, or name other options in model.sized_by",
                        spec_.model.plugin->name, *size, fmt::join(values, " and ")));
    }

    const RunSpec& spec_;
    const CountParameters& count_;
    std::vector<std::string> names_;
    SizedOptions given_;
    std::map<SizedOptions, std::optional<std::int64_t>> counts_;
};

}  // namespace

SizedOptions size_model(const RunSpec& spec, const CountParameters& count) {
    return spec.wanted_parameters() > 0 ? Sizer(spec, count).find() : SizedOptions();
}

}  // namespace tomnn::host

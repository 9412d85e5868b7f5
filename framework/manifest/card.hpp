#pragma once

// [card] makes a manifest a suite: its variants are skills, and its model is set beside baselines.

#include "manifest/manifest.hpp"

namespace tomnn::host {

inline const std::string card_results_key = "card.results";
bool is_card_key(std::string_view key);

struct CardOptions {
    /// The card.json that has the baselines' scores, and where that was said. Empty for none.
    std::filesystem::path results;
    std::string origin;
    /// By a baseline's name, its keys of [model].
    std::map<std::string, Keys> baselines;
};

/// None for a manifest without [card].
std::optional<CardOptions> card_options(const Manifest& manifest);

/// The manifest with that baseline in place of its model. Of [model], it keeps `parameters` alone.
Manifest with_baseline(const Manifest& manifest, const std::string& name);

}  // namespace tomnn::host

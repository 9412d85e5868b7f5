#pragma once

// Word pools: files with one word on each line, from which a task draws names and things.

#include <fmt/format.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "data_version.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

/// Refuses a word that is in two places.
class PoolReader {
  public:
    /// The built-in pools are in `folder` of the installed data files.
    PoolReader(const tomnn::TaskSetup& setup, const std::string& folder)
        : setup_(setup), built_in_(setup.share_folder / folder) {}

    /// The file of the option "<pool>_file", or the built-in one. It must have `needed` words, as
    /// the option `sized_by` asks.
    std::vector<std::string> read(const std::string& pool, const std::string& sized_by,
                                  int needed) {
        constexpr std::size_t max_pool_bytes = 1 << 20;
        const std::string key = pool + "_file";
        std::filesystem::path file = setup_.settings.path(key);
        const bool built_in = file.empty();
        if (built_in) file = built_in_ / (pool + ".txt");
        const std::string text = tomnn::read_text(file, max_pool_bytes);
        std::vector<std::string> words;
        int number = 0;
        for (const std::string_view line : tomnn::split_text(text, '\n')) {
            const std::string place = fmt::format("{}:{}", file.string(), ++number);
            const std::string_view trimmed = tomnn::trim(line);
            if (trimmed.empty() || trimmed.starts_with("# ")) continue;
            if (trimmed.find_first_of(",;\t") != std::string_view::npos) {
                throw tomnn::InputError(fmt::format(
                    "{}: '{}' looks like several words; put one on each line", place, trimmed));
            }
            words.push_back(tomnn::single_spaced(trimmed));
            if (data_version(setup_) > 2) words.back() = tomnn::to_nfc(words.back());
            if (const auto [first, added] = places_.emplace(words.back(), place); !added) {
                throw tomnn::InputError(
                    fmt::format("{}: '{}' is also at {}; every word must be different", place,
                                trimmed, first->second));
            }
        }
        if (std::cmp_less(words.size(), needed)) {
            setup_.settings.reject(
                built_in ? sized_by : key,
                fmt::format("needs {} words, but {} has {}; give task.{} a longer list", needed,
                            file.string(), words.size(), key));
        }
        return words;
    }

  private:
    const tomnn::TaskSetup& setup_;
    std::filesystem::path built_in_;
    std::map<std::string, std::string> places_;
};

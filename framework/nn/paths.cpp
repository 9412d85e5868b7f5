#include "nn/paths.hpp"

#include <ATen/ATen.h>

#include <algorithm>

namespace tomnn::nn {
namespace {

using Path = std::vector<std::int64_t>;

std::int64_t longest_of(const std::vector<Path>& paths) {
    return paths.empty() ? 0 : std::ssize(*std::ranges::max_element(paths, {}, &Path::size));
}

/// Adds the grid of `paths` to `grids`, and notes each token's place there.
void append_grid(const std::vector<Path>& paths, Path& grids, Path& places) {
    const std::int64_t start = std::ssize(grids);
    const std::int64_t count = std::ssize(paths);
    grids.resize(start + longest_of(paths) * count);
    for (std::int64_t path = 0; path < count; ++path) {
        for (std::int64_t place = start + path; const std::int64_t token : paths[path]) {
            grids[place] = token;
            places[token] = place;
            place += count;
        }
    }
}

}  // namespace

Tensor send_to(c10::Device device, const std::vector<std::int64_t>& indices) {
    const Tensor here =
        at::empty({std::ssize(indices)}, at::dtype(at::kLong).pinned_memory(device.is_cuda()));
    std::ranges::copy(indices, here.mutable_data_ptr<std::int64_t>());
    return here.to(device, at::kLong, /*non_blocking=*/true);
}

Paths::Paths(std::span<const std::int64_t> previous, bool fork, c10::Device device) {
    const std::int64_t tokens = std::ssize(previous);
    std::vector<int> children(tokens);
    for (const std::int64_t parent : previous) {
        if (parent >= 0) ++children[parent];
    }

    const auto path_to = [&](std::int64_t leaf, std::int64_t after) {
        Path path;
        for (auto back = leaf; back != after; back = previous[back]) path.push_back(back);
        std::ranges::reverse(path);
        return path;
    };
    // Tokens are stored depth first, so a token that is not a leaf has its first child next.
    std::vector<Path> trunk_paths, branch_paths;
    Path fork_tokens;
    for (std::int64_t token = 0; token < tokens; ++token) {
        if (fork && previous[token] < 0) {
            while (children[token] == 1) ++token;
            trunk_paths.push_back(path_to(token, -1));
        } else if (children[token] == 0 && !fork) {
            trunk_paths.push_back(path_to(token, -1));
        } else if (children[token] == 0) {
            fork_tokens.push_back(trunk_paths.back().back());
            branch_paths.push_back(path_to(token, fork_tokens.back()));
        }
    }

    Path all, token_places(tokens);
    append_grid(trunk_paths, all, token_places);
    append_grid(branch_paths, all, token_places);
    for (const std::int64_t token : fork_tokens) all.push_back(token_places[token]);
    all.insert(all.end(), token_places.begin(), token_places.end());
    for (const Path& trunk : trunk_paths) all.push_back(std::ssize(trunk));

    const std::array trunk_shape{longest_of(trunk_paths), std::ssize(trunk_paths)};
    const std::array branch_shape{longest_of(branch_paths), std::ssize(branch_paths)};
    const auto parts =
        send_to(device, all)
            .split_with_sizes({trunk_shape[0] * trunk_shape[1], branch_shape[0] * branch_shape[1],
                               branch_shape[1], tokens, trunk_shape[1]});
    trunks = parts[0].view(trunk_shape);
    branches = parts[1].view(branch_shape);
    forks = parts[2];
    places = parts[3];
    lengths = parts[4];
}

}  // namespace tomnn::nn

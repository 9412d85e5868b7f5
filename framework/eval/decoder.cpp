#include "eval/decoder.hpp"

#include <ATen/ATen.h>

#include <numeric>

#include "nn/stack/cache.hpp"

namespace tomnn::host {
namespace {

using Outputs = std::vector<std::vector<std::int64_t>>;

template <class Number>
void append_values(std::vector<Number>& list, const Tensor& tensor) {
    const Tensor values = tensor.cpu().contiguous();
    list.insert(list.end(), values.const_data_ptr<Number>(),
                values.const_data_ptr<Number>() + values.numel());
}

/// Trees with the places that they come from.
struct Grove {
    std::vector<Tree> trees;
    std::vector<std::size_t> owners;

    void add(const Tree& tree, std::size_t owner, Branch branch) {
        if (owners.empty() || owners.back() != owner) {
            trees.push_back({tree.context});
            owners.push_back(owner);
        }
        trees.back().branches.push_back(std::move(branch));
    }
};

/// The `open` ones of all the prompts' branches, each with what is written and a read-out after.
Grove so_far(const std::vector<Tree>& prompts, const Outputs& written,
             const std::vector<std::int64_t>& open) {
    Grove grove;
    auto next = open.begin();
    std::int64_t number = 0;
    for (std::size_t owner = 0; owner < prompts.size(); ++owner) {
        for (const Branch& prompt : prompts[owner].branches) {
            if (next == open.end() || *next != number++) continue;
            Branch branch{prompt.ids, 1};
            branch.ids.insert(branch.ids.end(), written[*next].begin(), written[*next].end());
            branch.ids.push_back(Vocabulary::padding);
            grove.add(prompts[owner], owner, std::move(branch));
            ++next;
        }
    }
    return grove;
}

}  // namespace

Decoder::Decoder(const LoadedModel& network, const Vocabulary& vocabulary, PassLimits limits,
                 Forward forward)
    : network_(network),
      limits_(limits),
      batcher_(network.batcher(vocabulary)),
      forward_(std::move(forward)) {}

LabelledBatch Decoder::pack(const std::vector<Tree>& trees) {
    return batcher_.make(std::ssize(trees),
                         [&](std::int64_t begin, std::int64_t end, Packer& packer, Rows& rows) {
                             for (std::int64_t tree = begin; tree < end; ++tree)
                                 packer.add(trees[tree], rows);
                         });
}

Tensor Decoder::logits(const nn::Batch& batch, std::span<const std::size_t> owners) const {
    return forward_ ? forward_(batch, owners) : network_.logits(batch);
}

Outputs Decoder::write(const std::vector<Tree>& prompts, std::span<const std::int64_t> limits,
                       std::int64_t end) {
    Outputs written(limits.size());
    std::vector<std::int64_t> open(limits.size());
    std::iota(open.begin(), open.end(), 0);
    std::optional<nn::Cache> cache;
    bool cacheable = !forward_ && network_.stack() != nullptr;
    Tensor last;
    while (!open.empty()) {
        const Grove grove = cache ? Grove() : so_far(prompts, written, open);
        const nn::Batch batch = cache ? cache->next(last) : pack(grove.trees).batch;
        if (cacheable && !cache) cache.emplace(batch);
        {
            std::optional<nn::Interception> interception;
            if (cache) interception.emplace(*network_.stack(), *cache);
            last = logits(batch, grove.owners).argmax(1);
        }
        cacheable = cache && cache->is_complete();
        if (!cacheable) cache.reset();

        std::vector<std::int64_t> tokens, places, still_open;
        append_values(tokens, last);
        for (std::int64_t place = 0; place < std::ssize(open); ++place) {
            std::vector<std::int64_t>& text = written[open[place]];
            text.push_back(tokens[place]);
            if (text.back() == end || std::ssize(text) >= limits[open[place]]) continue;
            places.push_back(place);
            still_open.push_back(open[place]);
        }
        if (cache && !places.empty() && places.size() < open.size()) {
            const Tensor kept = at::tensor(places).to(last.device());
            cache->keep(kept);
            last = last.index_select(0, kept);
        }
        open = std::move(still_open);
    }
    return written;
}

Readings Decoder::read(const std::vector<Tree>& trees) {
    Readings readings;
    Grove grove;
    const bool shares_rows = network_.takes_trees();
    RowSizes rows(!shares_rows);
    std::int64_t branches = 0, readouts = 0;
    const auto take = [&] {
        const LabelledBatch packed = pack(grove.trees);
        const Tensor scores = logits(packed.batch, grove.owners);
        append_values(readings.log_probabilities,
                      scores.log_softmax(1).gather(1, packed.targets.unsqueeze(1)));
        append_values(readings.favourites, scores.argmax(1));
        grove = {};
        rows = RowSizes(!shares_rows);
        branches = readouts = 0;
    };
    // Choices share their rows where the model takes trees, so more of them fit.
    const std::int64_t most_branches = limits_.questions * (shares_rows ? 4 : 1);
    const std::int64_t most_readouts = PassLimits::readouts(network_.vocabulary_size());
    for (std::size_t owner = 0; owner < trees.size(); ++owner) {
        for (const Branch& branch : trees[owner].branches) {
            const auto count_in = [&] {
                const bool joins = shares_rows && branches > 0 && grove.owners.back() == owner;
                rows.add(std::ssize(branch.ids) + (joins ? 0 : std::ssize(trees[owner].context)));
                readouts += static_cast<std::int64_t>(branch.targets);
                ++branches;
            };
            count_in();
            if (branches > 1 && (branches > most_branches || readouts > most_readouts ||
                                 rows.tokens() > limits_.tokens)) {
                take();
                count_in();
            }
            grove.add(trees[owner], owner, branch);
        }
    }
    if (branches > 0) take();
    return readings;
}

}  // namespace tomnn::host

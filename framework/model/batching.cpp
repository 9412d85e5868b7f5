#include "model/batching.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <array>
#include <numeric>

#include "nn/tree_index.hpp"

namespace tomnn::host {
namespace {

/// Counts of rows, tokens and read-outs, or a place among them.
struct Extent {
    std::int64_t rows = 0, tokens = 0, readouts = 0;
};

/// The tensors of a batch, side by side in one block.
enum Column : std::uint8_t {
    tokens,
    positions,
    previous,
    ends,
    slots,
    row_starts,
    readout_starts,
    readouts,
    targets,
    columns
};

void copy_rows(const Rows& rows, Extent at, std::int64_t length, bool padded,
               const std::array<std::int64_t*, columns>& to) {
    for (std::size_t row = 0; row + 1 < rows.row_starts.size(); ++row, ++at.rows) {
        const std::int64_t first = rows.row_starts[row];
        const std::int64_t size = rows.row_starts[row + 1] - first;
        const std::int64_t start = at.tokens;
        const std::int64_t shift = start - first;
        const std::int64_t end = start + (padded ? length : size);
        std::copy_n(&rows.tokens[first], size, to[tokens] + start);
        std::copy_n(&rows.positions[first], size, to[positions] + start);
        for (std::int64_t token = start; token < start + size; ++token) {
            const std::int64_t before = rows.previous[token - shift];
            to[previous][token] = before < 0 ? -1 : before + shift;
            to[ends][token] = padded ? end : rows.ends[token - shift] + shift;
        }
        for (std::int64_t token = start + size; token < end; ++token) {
            to[tokens][token] = Vocabulary::padding;
            to[positions][token] = token - start;
            to[previous][token] = token - 1;
            to[ends][token] = end;
        }
        std::iota(to[slots] + start, to[slots] + end, at.rows * length);
        for (std::int64_t readout = rows.readout_starts[row];
             readout < rows.readout_starts[row + 1]; ++readout, ++at.readouts) {
            to[readouts][at.readouts] = rows.readouts[readout] + shift;
            to[targets][at.readouts] = rows.targets[readout];
        }
        to[row_starts][at.rows + 1] = at.tokens = end;
        to[readout_starts][at.rows + 1] = at.readouts;
    }
}

}  // namespace

Batcher::Batcher(const Vocabulary& vocabulary, Layout layout, bool padded, c10::Device device)
    : parts_(at::get_num_threads(), Part{{vocabulary, layout}, {}}),
      padded_(padded),
      device_(device) {}

LabelledBatch Batcher::make(std::span<const Example> examples) {
    return make(std::ssize(examples), [&](auto begin, auto end, Packer& packer, Rows& rows) {
        for (const Example& example : examples.subspan(begin, end - begin))
            packer.add(example.context, example.questions, rows);
    });
}

LabelledBatch Batcher::make(std::int64_t items, const Fill& fill) {
    const std::int64_t count = std::ssize(parts_);
    const auto each_part = [&](const auto& body) {
        at::parallel_for(0, count, 1, [&](std::int64_t begin, std::int64_t end) {
            for (std::int64_t part = begin; part < end; ++part) body(part, parts_[part]);
        });
    };
    each_part([&](std::int64_t number, Part& part) {
        part.rows.clear();
        fill(items * number / count, items * (number + 1) / count, part.packer, part.rows);
    });

    nn::Batch batch;
    for (const Part& part : parts_) {
        const auto& starts = part.rows.row_starts;
        for (std::size_t row = 1; row < starts.size(); ++row) {
            batch.length = std::max(batch.length, starts[row] - starts[row - 1]);
        }
        batch.branched = batch.branched || part.rows.branched;
    }
    std::vector<Extent> starts(1);
    for (const Part& part : parts_) {
        const std::int64_t rows = std::ssize(part.rows.row_starts) - 1;
        const Extent before = starts.back();
        starts.push_back(
            {before.rows + rows,
             before.tokens + (padded_ ? rows * batch.length : std::ssize(part.rows.tokens)),
             before.readouts + std::ssize(part.rows.readouts)});
    }
    const Extent total = starts.back();
    batch.rows = total.rows;

    const std::array<std::int64_t, columns> sizes{total.tokens,   total.tokens,   total.tokens,
                                                  total.tokens,   total.tokens,   total.rows + 1,
                                                  total.rows + 1, total.readouts, total.readouts};
    const at::Tensor block = at::empty({std::reduce(sizes.begin(), sizes.end())},
                                       at::dtype(at::kLong).pinned_memory(device_.is_cuda()));
    std::array<std::int64_t*, columns> to{};
    std::exclusive_scan(sizes.begin(), sizes.end(), to.begin(),
                        block.mutable_data_ptr<std::int64_t>(),
                        [](std::int64_t* place, std::int64_t size) { return place + size; });
    *to[row_starts] = *to[readout_starts] = 0;
    each_part([&](std::int64_t number, const Part& part) {
        copy_rows(part.rows, starts[number], batch.length, padded_, to);
    });

    auto views = block.to(device_, at::kLong, /*non_blocking=*/true).split_with_sizes(sizes);
    for (int column = tokens; padded_ && column <= slots; ++column) {
        views[column] = views[column].view({batch.rows, batch.length});
    }
    batch.tokens = views[tokens];
    batch.positions = views[positions];
    batch.previous = views[previous];
    batch.ends = views[ends];
    batch.slots = views[slots];
    batch.row_starts = views[row_starts];
    batch.readout_starts = views[readout_starts];
    batch.readouts = views[readouts];
    batch.index = std::make_shared<nn::TreeIndex>(
        batch.previous, block.narrow(0, to[previous] - to[tokens], total.tokens));
    return {batch, views[targets]};
}

}  // namespace tomnn::host

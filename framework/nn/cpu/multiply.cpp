// Matrix products. The libraries behind LibTorch spend more time around a product of width 64
// than in it, and their bf16 forms need separate passes to convert: see docs/performance.md.

#include "formats.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

constexpr int tile_rows = 6;
constexpr int tile_vectors = lanes == 16 ? 4 : 2;  // as many sums as the registers hold
constexpr Index panel_columns = Index{tile_vectors} * lanes;
constexpr Index block_rows = 192;
constexpr Index block_words = 256;
constexpr Index near_stride = 256;  // up to this stride an operand is read in place

struct Tile {
    Index words;
    Matrix left;
    const float* right;
    Index right_stride;
    const float* start;  // may be null
    Index start_stride;
    float* result;
    Index result_stride;
    Index last_lanes;  // of the last vector of a row
};

// Inlined, its loop runs short of registers and reloads the strides at every step.
template <class Format, int Height, int Vectors>
[[gnu::noinline]] void multiply_tile(const Tile& tile) {
    const auto used = [&](Index vector) { return vector == Vectors - 1 ? tile.last_lanes : lanes; };
    Vector sums[Height][Vectors];
    TOMNN_UNROLL
    for (Index row = 0; row < Height; ++row) {
        TOMNN_UNROLL
        for (Index vector = 0; vector < Vectors; ++vector) {
            sums[row][vector] = Vector{};
            __builtin_prefetch(tile.result + row * tile.result_stride + vector * lanes, 1);
        }
    }
    const float* left = tile.left.data;
    const float* right = tile.right;
    Index words = tile.words;
    do {
        Vector columns[Vectors];
        TOMNN_UNROLL
        for (Index vector = 0; vector < Vectors; ++vector) {
            columns[vector] = load(right + vector * lanes);
        }
        TOMNN_UNROLL
        for (Index row = 0; row < Height; ++row) {
            const Vector factor = splat(left[row * tile.left.row_stride]);
            TOMNN_UNROLL
            for (Index vector = 0; vector < Vectors; ++vector) {
                sums[row][vector] = Format::add_product(sums[row][vector], factor, columns[vector]);
            }
        }
        left += tile.left.column_stride;
        right += tile.right_stride;
    } while (--words > 0);

    const Tile target = tile;  // a copy, which the stores below cannot alias
    if (target.last_lanes < lanes) [[unlikely]] {
        float whole[Height][Vectors * lanes];
        TOMNN_UNROLL
        for (Index row = 0; row < Height; ++row) {
            TOMNN_UNROLL
            for (Index vector = 0; vector < Vectors; ++vector) {
                store(whole[row] + vector * lanes, sums[row][vector]);
            }
        }
        const Index width = Index{Vectors - 1} * lanes + used(Vectors - 1);
        for (Index row = 0; row < Height; ++row) {
            for (Index at = 0; at < width; ++at) {
                const float start = target.start ? target.start[row * target.start_stride + at] : 0;
                target.result[row * target.result_stride + at] = whole[row][at] + start;
            }
        }
        return;
    }
    TOMNN_UNROLL
    for (Index row = 0; row < Height; ++row) {
        TOMNN_UNROLL
        for (Index vector = 0; vector < Vectors; ++vector) {
            Vector sum = sums[row][vector];
            if (target.start) {
                sum += load(target.start + row * target.start_stride + vector * lanes);
            }
            store(target.result + row * target.result_stride + vector * lanes, sum);
        }
    }
}

template <class Format, int Height = tile_rows, int Vectors = tile_vectors>
TOMNN_INLINE void multiply_any_tile(const Tile& tile, Index height, Index vectors) {
    if constexpr (Height > 1) {
        if (height < Height) {
            return multiply_any_tile<Format, Height - 1, Vectors>(tile, height, vectors);
        }
    }
    if constexpr (Vectors > 1) {
        if (vectors < Vectors) {
            return multiply_any_tile<Format, Height, Vectors - 1>(tile, Height, vectors);
        }
    }
    multiply_tile<Format, Height, Vectors>(tile);
}

/// The right operand as panels of [words, panel_columns].
struct Panels {
    const float* data;
    Index panel_stride;
    Index word_stride;
};

template <class Format>
bool reads_in_place(const Product& product) {
    return Format::per_word == 1 && product.right.column_stride == 1 &&
           product.columns % lanes == 0 && product.right.row_stride <= near_stride;
}

template <class Format>
Index panel_size(const Product& product) {
    return round_up(divide_up(product.depth, Format::per_word), lanes) * panel_columns;
}

template <class Format>
Index pack_right(const Product& product, float* packed) {
    const Matrix right = product.right;
    const Index columns = product.columns;
    const Index depth = product.depth;
    const Index words = divide_up(depth, Format::per_word);
    const Index panel_stride = panel_size<Format>(product);
    const Index size =
        reads_in_place<Format>(product) ? 0 : divide_up(columns, panel_columns) * panel_stride;
    if (packed == nullptr || size == 0) return size;
    const auto place = [=](Index word, Index column) {
        return packed + column / panel_columns * panel_stride + word * panel_columns +
               column % panel_columns;
    };
    if (right.column_stride == 1) {
        parallel(
            words,
            [=](Index word) {
                const Index at = word * Format::per_word;
                each_vector(columns, [=](Index column, Index count) {
                    const float* from = right.data + at * right.row_stride + column;
                    store(place(word, column),
                          Format::across(from, right.row_stride, depth - at, count));
                });
            },
            size);
    } else {
        parallel(
            divide_up(columns, lanes),
            [=](Index group) {
                const Index column = group * lanes;
                for (Index word = 0; word < words; word += lanes) {
                    const Index at = word * Format::per_word;
                    Vector square[lanes];
                    for (Index line = 0; line < lanes; ++line) {
                        const float* from =
                            right.data + lesser(column + line, columns - 1) * right.column_stride;
                        square[line] = Format::along(from + at, depth - at);
                    }
                    transpose(square);
                    for (Index line = 0; line < lanes; ++line) {
                        store(place(word + line, column), square[line]);
                    }
                }
            },
            size);
    }
    return size;
}

template <class Format>
Panels panels_of(const Product& product) {
    if (reads_in_place<Format>(product))
        return {product.right.data, panel_columns, product.right.row_stride};
    if (product.packed != nullptr)
        return {product.packed, panel_size<Format>(product), panel_columns};
    float* packed = scratch(Scratch::right, pack_right<Format>(product, nullptr));
    pack_right<Format>(product, packed);
    return {packed, panel_size<Format>(product), panel_columns};
}

/// `rows` by `words` of the left operand, from (`row`, `word`).
template <class Format>
Matrix pack_left(const Product& product, Index row, Index rows, Index word, Index words) {
    const Matrix left = product.left;
    const Index first = word * Format::per_word;
    const Index remaining = product.depth - first;
    const float* corner = left.data + row * left.row_stride + first * left.column_stride;
    if (Format::per_word == 1 && left.column_stride <= near_stride) {
        return {corner, left.row_stride, left.column_stride};
    }
    // The odd strides keep neighbouring lines out of one cache set.
    constexpr Index along_stride = block_words + lanes;
    constexpr Index across_stride = block_rows + lanes;
    float* packed = scratch(Scratch::left, along_stride * across_stride);
    if (left.column_stride == 1) {
        for (Index line = 0; line < rows; ++line) {
            for (Index at = 0; at < words; at += lanes) {
                const Index offset = at * Format::per_word;
                store(packed + line * along_stride + at,
                      Format::along(corner + line * left.row_stride + offset, remaining - offset));
            }
        }
        return {packed, along_stride, 1};
    }
    for (Index at = 0; at < words; ++at) {
        const Index offset = at * Format::per_word;
        const float* from = corner + offset * left.column_stride;
        each_vector(rows, [=](Index line, Index count) {
            for (Index ahead = 8; ahead < 8 + Format::per_word; ++ahead) {
                __builtin_prefetch(from + ahead * left.column_stride + line);
            }
            store(packed + at * across_stride + line,
                  Format::across(from + line, left.column_stride, remaining - offset, count));
        });
    }
    return {packed, 1, across_stride};
}

template <class Format>
void multiply_block(const Product& product, const Panels& right, Span rows, Span panels,
                    Span words) {
    const Matrix left =
        pack_left<Format>(product, rows.first, rows.count, words.first, words.count);
    const float* start = words.first == 0 ? product.addend : product.result;
    Tile tile{};
    tile.words = words.count;
    tile.left = left;
    tile.right_stride = right.word_stride;
    tile.start_stride = words.first == 0 ? product.addend_stride : product.columns;
    tile.result_stride = product.columns;
    for (Index panel = panels.first; panel < panels.first + panels.count; ++panel) {
        const Index column = panel * panel_columns;
        const Index width = lesser(panel_columns, product.columns - column);
        const Index vectors = divide_up(width, lanes);
        tile.last_lanes = width - (vectors - 1) * lanes;
        tile.right = right.data + panel * right.panel_stride + words.first * right.word_stride;
        for (Index done = 0; done < rows.count; done += tile_rows) {
            const Index row = rows.first + done;
            tile.left.data = left.data + done * left.row_stride;
            tile.start = start ? start + row * tile.start_stride + column : nullptr;
            tile.result = product.result + row * product.columns + column;
            multiply_any_tile<Format>(tile, rows.count - done, vectors);
        }
    }
}

template <class Format>
void multiply_as(const Product& product) {
    const Index words = divide_up(product.depth, Format::per_word);
    const Panels right = panels_of<Format>(product);
    const Index panels = divide_up(product.columns, panel_columns);
    const Index tiles = divide_up(product.rows, tile_rows);
    // Tall products are cut finer than there are threads, so that a fast thread can take more.
    const Index threads = thread_count();
    const Index row_groups =
        lesser(round_up(divide_up(product.rows, block_rows), threads), divide_up(tiles, 8));
    const Index column_groups = lesser(panels, greater(threads / row_groups, 1));
    const Index step = divide_up(words, divide_up(words, block_words));
    parallel(row_groups * column_groups, [&](Index group) {
        const Span down = share(tiles, group / column_groups, row_groups);
        const Span along = share(panels, group % column_groups, column_groups);
        const Index row = down.first * tile_rows;
        const Span rows{row, lesser(down.count * tile_rows, product.rows - row)};
        for (Index word = 0; word < words; word += step) {
            multiply_block<Format>(product, right, rows, along, {word, lesser(step, words - word)});
        }
    });
}

void multiply_whole(const Product& product) {
#ifdef __AVX512BF16__
    if (product.bf16 && product.amx) return multiply_by_amx(product);
    if (product.bf16) return multiply_as<Bf16>(product);
#endif
    multiply_as<Fp32>(product);
}

}  // namespace

Index pack(const Product& product, float* to) {
#ifdef __AVX512BF16__
    if (product.bf16 && product.amx) return pack_for_amx(product, to);
    if (product.bf16) return pack_right<Bf16>(product, to);
#endif
    return pack_right<Fp32>(product, to);
}

void multiply(const Product& product) {
    // A small layer's weight gradient sums over all tokens. Split by tokens, each thread reads
    // the ones that it wrote.
    constexpr Index parts = 8;
    const Index size = product.rows * product.columns;
    if (size > 65536 || product.depth < 128 * parts || product.addend || product.packed) {
        return multiply_whole(product);
    }
    float* partial = scratch(Scratch::partial, parts * size);
    parallel(parts, [&](Index part) {
        const auto [first, count] = share(product.depth, part, parts);
        Product slice = product;
        slice.depth = count;
        slice.left.data += first * product.left.column_stride;
        slice.right.data += first * product.right.row_stride;
        slice.result = partial + part * size;
        multiply_whole(slice);
    });
    sum_parts({partial, parts, size}, product.result);
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA

// Products in bf16 on Intel's AMX, whose registers are squares of 16 by 16 words.
//
// Both operands are packed as strips of 32 lines (rows of the left, columns of the right). A strip
// is a run of steps, and a step is two squares that hold the next 32 values of each line.

#include "formats.hpp"

#ifdef __AVX512BF16__
namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

constexpr Index strip_lines = 2 * lanes;
constexpr Index step_depth = 2 * lanes;
constexpr Index square_words = lanes * lanes;
constexpr Index step_words = 2 * square_words;
constexpr Index line_bytes = 64;
constexpr Index block_steps = 16;  // a left strip of so many stays in the first cache
constexpr Index group_strips = 8;  // of the left, packed at a time
constexpr Index near_strips = 16;  // of the right, which stay in the second cache

/// An operand as [lines, depth]. In a square of the left a line runs along, and in one of the right
/// it runs down.
struct Operand {
    Matrix matrix;
    Index lines, depth;
    bool runs_down;
};

/// What lies beyond the operand becomes 0.
TOMNN_INLINE void pack_square(const Operand& operand, Index line, Index at, float* to) {
    const Matrix matrix = operand.matrix;
    const float* corner = matrix.data + line * matrix.row_stride + at * matrix.column_stride;
    const Index lines = operand.lines - line;
    const Index depth = operand.depth - at;
    const bool along = matrix.column_stride == 1;
    Vector square[lanes];
    TOMNN_UNROLL
    for (Index row = 0; row < lanes; ++row) {
        square[row] =
            along ? Bf16::along(corner + row * matrix.row_stride, row < lines ? depth : 0)
                  : Bf16::across(corner + 2 * row * matrix.column_stride, matrix.column_stride,
                                 depth - 2 * row, 2 * row < depth ? lines : 0);
    }
    if (along == operand.runs_down) transpose(square);
    TOMNN_UNROLL
    for (Index row = 0; row < lanes; ++row) store(to + row * lanes, square[row]);
}

/// In the order in which the operand lies in memory.
void pack_strips(const Operand& operand, Span strips, Span steps, float* to, Index strip_words) {
    const bool along = operand.matrix.column_stride == 1;
    const Index squares = 2 * strips.count;
    for (Index outer = 0; outer < (along ? squares : steps.count); ++outer) {
        for (Index inner = 0; inner < (along ? steps.count : squares); ++inner) {
            const Index square = along ? outer : inner;
            const Index step = along ? inner : outer;
            pack_square(
                operand, strips.first * strip_lines + square * lanes,
                (steps.first + step) * step_depth,
                to + square / 2 * strip_words + step * step_words + square % 2 * square_words);
        }
    }
}

/// Gives this thread's eight registers their shape. Others, such as oneDNN, set their own.
struct Registers {
    Registers() {
        struct alignas(64) Shapes {
            unsigned char palette[16];
            unsigned short bytes[16];
            unsigned char rows[16];
        };
        static constexpr Shapes shapes{
            {1}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
        _tile_loadconfig(&shapes);
    }
    ~Registers() { _tile_release(); }
    Registers(const Registers&) = delete;
    Registers& operator=(const Registers&) = delete;
};

/// 32 by 32 sums in memory.
struct Patch {
    float* data;
    Index stride;
};

/// The compiler does not know that the instructions on squares touch memory.
TOMNN_INLINE void settle_memory() { asm volatile("" ::: "memory"); }

TOMNN_INLINE void multiply_strips(const float* left, const float* right, Index steps,
                                  const float* start, Index start_stride, Patch result) {
    settle_memory();
    if (start != nullptr) {
        _tile_loadd(0, start, 4 * start_stride);
        _tile_loadd(1, start + lanes, 4 * start_stride);
        _tile_loadd(2, start + lanes * start_stride, 4 * start_stride);
        _tile_loadd(3, start + lanes * start_stride + lanes, 4 * start_stride);
    } else {
        _tile_zero(0);
        _tile_zero(1);
        _tile_zero(2);
        _tile_zero(3);
    }
    for (Index step = 0; step < steps; ++step, left += step_words, right += step_words) {
        _tile_loadd(4, left, line_bytes);
        _tile_stream_loadd(6, right, line_bytes);
        _tile_dpbf16ps(0, 4, 6);
        _tile_stream_loadd(7, right + square_words, line_bytes);
        _tile_dpbf16ps(1, 4, 7);
        _tile_loadd(5, left + square_words, line_bytes);
        _tile_dpbf16ps(2, 5, 6);
        _tile_dpbf16ps(3, 5, 7);
    }
    _tile_stored(0, result.data, 4 * result.stride);
    _tile_stored(1, result.data + lanes, 4 * result.stride);
    _tile_stored(2, result.data + lanes * result.stride, 4 * result.stride);
    _tile_stored(3, result.data + lanes * result.stride + lanes, 4 * result.stride);
    settle_memory();
}

void copy_patch(const float* from, Index stride, Index rows, Index columns, Patch to) {
    for (Index row = 0; row < rows; ++row) {
        each_vector(columns, [=](Index at, Index count) {
            store(to.data + row * to.stride + at, load(from + row * stride + at, count), count);
        });
    }
}

void multiply_patch(const Product& product, const float* left, const float* right, Span steps,
                    Index row, Index column) {
    const bool opens = steps.first == 0;
    const Index stride = opens ? product.addend_stride : product.columns;
    const float* start = opens ? product.addend : product.result;
    if (start != nullptr) start += row * stride + column;
    const Patch result{product.result + row * product.columns + column, product.columns};
    const Index rows = lesser(strip_lines, product.rows - row);
    const Index columns = lesser(strip_lines, product.columns - column);
    if (rows == strip_lines && columns == strip_lines) {
        return multiply_strips(left, right, steps.count, start, stride, result);
    }
    alignas(64) float whole[strip_lines * strip_lines] = {};
    if (start != nullptr) copy_patch(start, stride, rows, columns, {whole, strip_lines});
    multiply_strips(left, right, steps.count, whole, strip_lines, {whole, strip_lines});
    copy_patch(whole, strip_lines, rows, columns, result);
}

}  // namespace

Index pack_for_amx(const Product& product, float* to) {
    const Matrix right = product.right;
    const Operand operand{
        {right.data, right.column_stride, right.row_stride}, product.columns, product.depth, true};
    const Index strips = divide_up(product.columns, strip_lines);
    const Index steps = divide_up(product.depth, step_depth);
    const Index strip_words = steps * step_words;
    if (to == nullptr) return strips * strip_words;
    const bool along = operand.matrix.column_stride == 1;
    parallel(
        along ? strips : steps,
        [=](Index item) {
            pack_strips(operand, along ? Span{item, 1} : Span{0, strips},
                        along ? Span{0, steps} : Span{item, 1},
                        to + item * (along ? strip_words : step_words), strip_words);
        },
        strips * strip_words);
    return strips * strip_words;
}

void multiply_by_amx(const Product& product) {
    const float* right = product.packed;
    if (right == nullptr) {
        float* packed = scratch(Scratch::right, pack_for_amx(product, nullptr));
        pack_for_amx(product, packed);
        right = packed;
    }
    const Index steps = divide_up(product.depth, step_depth);
    const Index down = divide_up(product.rows, strip_lines);
    const Index across = divide_up(product.columns, strip_lines);
    const Index threads = thread_count();
    const Index row_groups = lesser(round_up(divide_up(down, group_strips), threads), down);
    const Index column_groups = lesser(across, greater(threads / row_groups, 1));
    const Index blocks = divide_up(steps, block_steps);
    parallel(row_groups * column_groups, [&](Index group) {
        const Span rows = share(down, group / column_groups, row_groups);
        const Span columns = share(across, group % column_groups, column_groups);
        float* left = scratch(Scratch::left, group_strips * block_steps * step_words);
        const Registers registers;
        for (Index block = 0; block < blocks; ++block) {
            const Span mine = share(steps, block, blocks);
            const Index strip_words = mine.count * step_words;
            pack_strips({product.left, product.rows, product.depth, false}, rows, mine, left,
                        strip_words);
            for (Index near = 0; near < columns.count; near += near_strips) {
                for (Index row = 0; row < rows.count; ++row) {
                    const Index end = columns.first + lesser(near + near_strips, columns.count);
                    for (Index column = columns.first + near; column < end; ++column) {
                        multiply_patch(product, left + row * strip_words,
                                       right + (column * steps + mine.first) * step_words, mine,
                                       (rows.first + row) * strip_lines, column * strip_lines);
                    }
                }
            }
        }
    });
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
#endif

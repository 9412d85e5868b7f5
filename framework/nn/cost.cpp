// Finds what a model costs by running it on a few tokens, without the work. The meta device would
// do for shapes, but LibTorch has many of its operators only in Python, and it would keep what the
// plain versions keep for the backward pass, not what the fused kernels do.

#include <ATen/ATen.h>
#include <ATen/record_function.h>
#include <c10/core/CPUAllocator.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <boost/core/noncopyable.hpp>
#include <map>
#include <mutex>
#include <set>

#include "nn/cost.hpp"
#include "nn/cpu/table.hpp"
#include "nn/reference.hpp"
#include "nn/stack/body.hpp"

namespace tomnn::nn {
namespace {

/// Counts the bytes of live tensors. Large ones are pages of zeros that take no memory until they
/// are written, and past a budget those of one size share their pages.
class SketchAllocator : public c10::Allocator {
  public:
    static SketchAllocator& instance() {
        static auto* one = new SketchAllocator;  // tensors may outlive everything
        return *one;
    }

    c10::DataPtr allocate(std::size_t bytes) override {
        constexpr std::size_t budget = std::size_t{1} << 26;
        const std::scoped_lock lock(mutex_);
        auto block = blocks_.end();
        if (bytes >= large && live_bytes_ > budget) {
            block = std::ranges::find(blocks_, bytes,
                                      [](const auto& item) { return item.second.bytes; });
        }
        if (block == blocks_.end()) block = blocks_.emplace(zeros(bytes), Use{bytes}).first;
        ++block->second.tensors;
        live_bytes_ += bytes;
        return {block->first, block->first, release, at::kCPU};
    }
    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* to, const void* from, std::size_t bytes) const override {
        default_copy_data(to, from, bytes);
    }
    double live_floats() const { return static_cast<double>(live_bytes_) / sizeof(float); }

  private:
    struct Use {
        std::size_t bytes;
        std::int64_t tensors = 0;
    };
    static constexpr std::size_t large = 1 << 18;
    static constexpr std::align_val_t alignment{64};

    static void* zeros(std::size_t bytes) {
        if (bytes < large) return std::memset(::operator new(bytes, alignment), 0, bytes);
        void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (pages == MAP_FAILED) {
            throw InputError(fmt::format(
                "the model will not fit in memory: there is no room for a tensor of {:.1f} GiB, "
                "even an empty one; lower model.width or model.feed_forward, or raise 'ulimit -v'",
                static_cast<double>(bytes) / (1 << 30)));
        }
        return pages;
    }

    static void release(void* data) {
        SketchAllocator& self = instance();
        const std::scoped_lock lock(self.mutex_);
        const auto block = self.blocks_.find(data);
        if (block == self.blocks_.end()) return;
        const std::size_t bytes = block->second.bytes;
        self.live_bytes_ -= bytes;
        if (--block->second.tensors > 0) return;
        self.blocks_.erase(block);
        if (bytes < large) return ::operator delete(data, alignment);
        munmap(data, bytes);
    }

    std::mutex mutex_;
    std::map<void*, Use> blocks_;
    std::size_t live_bytes_ = 0;
};

struct Count {
    double flops = 0;
    double keys_seen = 0;          ///< by a typical query
    cpu::Index plain_scratch = 0;  ///< see ModelCost
};
std::optional<Count> count_in_progress;

void add_flops(cpu::Index flops) { count_in_progress->flops += static_cast<double>(flops); }
/// The factors that it is given come from tests/unit/gpu_path_test.cpp, which checks the plans.
void note_scratch(cpu::Index floats) {
    count_in_progress->plain_scratch = std::max(count_in_progress->plain_scratch, floats);
}
cpu::Index tokens_of(const cpu::Trees& trees) { return trees.row_starts[trees.rows]; }

/// The kernels whose work grows faster than their output count it and skip it.
const cpu::Table& counting_kernels() {
    static const cpu::Table table = [] {
        cpu::Table counting = cpu::portable::table();
        counting.multiply = [](const cpu::Product& product) {
            add_flops(2 * product.rows * product.columns * product.depth);
        };
        counting.attend = [](const cpu::Attention& attention, float* /*output*/) {
            const cpu::Index channels = attention.query_starts[attention.trees.rows] *
                                        attention.heads * attention.head_width;
            const double keys = count_in_progress->keys_seen;
            count_in_progress->flops +=
                4 * static_cast<double>(channels) *
                (attention.window > 0 ? std::min(keys, static_cast<double>(attention.window))
                                      : keys);
        };
        counting.gru = [](const cpu::Gru& gru, auto... /*tensors*/) {
            add_flops(6 * tokens_of(gru.trees) * gru.width * gru.width);
        };
        counting.lstm = [](const cpu::Lstm& lstm, auto... /*tensors*/) {
            add_flops(8 * tokens_of(lstm.trees) * lstm.width * lstm.width);
        };
        counting.selective_scan = [](const cpu::SelectiveScan& scan, float* /*output*/) {
            add_flops(6 * tokens_of(scan.trees) * scan.width * scan.state_size);
            note_scratch(6 * std::min(scan.state_size, reference::states_at_once) * scan.width);
        };
        counting.delta_rule = [](const cpu::DeltaRule& rule, float* /*output*/) {
            const cpu::DeltaForm& form = rule.form;
            add_flops((3 + 4 * form.steps) * tokens_of(rule.trees) * form.heads * form.head_width *
                      form.head_width);
            note_scratch(26 * form.steps * form.heads * std::max<cpu::Index>(form.head_width, 16));
        };
        return counting;
    }();
    return table;
}

/// The products that a model leaves to LibTorch.
std::unique_ptr<at::ObserverContext> count_product(const at::RecordFunction& call) {
    const std::string_view name = call.name();
    const bool adds = name == "aten::addmm" || name == "aten::baddbmm";
    if (adds || name == "aten::mm" || name == "aten::bmm") {
        const auto operands = call.inputs().slice(adds ? 1 : 0);
        add_flops(2 * operands[0].toTensor().numel() * operands[1].toTensor().size(-1));
    } else if (name == "aten::convolution") {  // taken to keep the length, as a causal one does
        const Tensor input = call.inputs()[0].toTensor();
        add_flops(2 * call.inputs()[1].toTensor().numel() * input.numel() / input.size(1));
    } else if (name == "aten::_scaled_dot_product_flash_attention_for_cpu") {
        count_in_progress->flops += 4 * static_cast<double>(call.inputs()[0].toTensor().numel()) *
                                    count_in_progress->keys_seen;
    }
    return nullptr;
}

/// While it lives, the process is sketching.
class Sketch : boost::noncopyable {
  public:
    /// A token attends to half of an input, which is about half of `positions`.
    explicit Sketch(std::int64_t positions) {
        count_in_progress = Count{.keys_seen = static_cast<double>(positions) / 4};
        c10::SetCPUAllocator(&SketchAllocator::instance());
        at::globalContext().setUserEnabledMkldnn(false);  // its recurrences hide their products
    }
    ~Sketch() {
        c10::SetCPUAllocator(allocator_);
        at::globalContext().setUserEnabledMkldnn(mkldnn_);
        at::removeCallback(callback_);
        cpu::exchange(kernels_);
        count_in_progress.reset();
    }

  private:
    const cpu::Table* kernels_ = cpu::exchange(&counting_kernels());
    c10::Allocator* allocator_ = c10::GetCPUAllocator();
    at::CallbackHandle callback_ =
        at::addThreadLocalCallback(at::RecordFunctionCallback(count_product).needsInputs(true));
    bool mkldnn_ = at::globalContext().userEnabledMkldnn();
    at::AutoGradMode as_in_training_{true};
};

/// One row, read out at its last tokens.
Batch chain(std::int64_t length, std::int64_t readouts, bool packed) {
    const Tensor places = packed ? at::arange(length) : at::arange(length).unsqueeze(0);
    return {.rows = 1,
            .length = length,
            .tokens = at::zeros_like(places),
            .positions = places,
            .previous = places - 1,
            .ends = at::full_like(places, length),
            .slots = places,
            .row_starts = at::arange(2) * length,
            .readouts = at::arange(length - readouts, length),
            .readout_starts = at::arange(2) * readouts};
}

struct Taken {
    double flops, floats;
};

Taken taken_by(Model& model, const Batch& batch) {
    count_in_progress->flops = 0;
    const double before = SketchAllocator::instance().live_floats();
    const Tensor logits = model.forward(batch);
    return {count_in_progress->flops, SketchAllocator::instance().live_floats() - before -
                                          static_cast<double>(logits.numel())};
}

}  // namespace

bool sketching() { return count_in_progress.has_value(); }

}  // namespace tomnn::nn

tomnn::ModelCost tomnn::detail::count_cost(const MakeModel& make, const ModelSetup& setup) {
    using namespace nn;
    const Sketch sketch(setup.positions);
    const std::shared_ptr<Model> model = make(setup);
    ModelCost cost{.packed_rows = model->packed_rows()};
    std::set<const void*> counted;
    for (const Tensor& weight : model->parameters()) {
        if (weight.requires_grad() && counted.insert(weight.unsafeGetTensorImpl()).second)
            cost.parameters += weight.numel();
    }
    // Differences leave out what a pass takes whatever its size. The first also fills the caches.
    constexpr std::int64_t few = 4;
    const auto take = [&](std::int64_t length, std::int64_t readouts, bool checkpoint = false) {
        Batch batch = chain(length, readouts, cost.packed_rows);
        batch.checkpoint = checkpoint;
        return taken_by(*model, batch);
    };
    const Taken more_tokens = take(2 * few, few);
    const Taken base = take(few, few);
    const Taken more_of_both = take(2 * few, 2 * few);
    cost.flops_per_token = (more_tokens.flops - base.flops) / few;
    cost.flops_per_readout = (more_of_both.flops - more_tokens.flops) / few;
    const double saved = cost.saved_floats_per_token = (more_of_both.floats - base.floats) / few;
    cost.plain_scratch_floats_per_token = static_cast<double>(count_in_progress->plain_scratch);
    if (const Stack* stack = model->inner_stack()) {
        // Each block's input stays, and one block at a time has its activations and gradients.
        const auto depth = static_cast<double>(stack->depth());
        const auto width = static_cast<double>(stack->named_parameters(false)["embedding"].size(1));
        cost.checkpointed_floats_per_token = depth * width + 2 * saved / depth;
    } else if (const double kept =
                   (take(2 * few, 2 * few, true).floats - take(few, few, true).floats) / few;
               kept < saved) {
        cost.checkpointed_floats_per_token = (kept + saved) / 2;  // its layers are not known
    }
    return cost;
}

// Chooses the CPU kernels when the program runs, and lends them threads and memory.

#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "nn/cpu/table.hpp"
#include "nn/dispatch.hpp"
#include "tomnn/error.hpp"
#include "tomnn/nn/kernels.hpp"

namespace tomnn::nn {
namespace cpu {

namespace avx2 {
const Table& table();
}
namespace avx512 {
const Table& table();
}
namespace avx512_bf16 {
const Table& table();
}

namespace {

/// Linux lends AMX's registers to a process that asks, if the processor has them.
bool obtain_amx() {
#ifdef __x86_64__
    constexpr int request_permission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack
    constexpr int tile_data = 18;
    return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
    return false;
#endif
}

Product on_amx(Product product) {
    product.amx = true;
    return product;
}

const Table& with_amx(const Table& best) {
    static const Table own = best;
    static const Table table = [] {
        Table mixed = own;
        mixed.name = mkl_is_faster() ? "amx_mkl" : "amx";
        mixed.multiply = [](const Product& product) { own.multiply(on_amx(product)); };
        mixed.pack = [](const Product& product, float* to) {
            return own.pack(on_amx(product), to);
        };
        return mixed;
    }();
    return table;
}

std::vector<const Table*> supported() {
    std::vector<const Table*> tables;
#ifdef __x86_64__
    // The features of x86-64-v3 and v4 one by one, since GCC 11 has no names for the levels.
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                          __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    const bool has_avx512 =
        has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl");
    if (has_avx512 && __builtin_cpu_supports("avx512bf16")) tables.push_back(&avx512_bf16::table());
    if (has_avx512) tables.push_back(&avx512::table());
    if (has_avx2) tables.push_back(&avx2::table());
#endif
    tables.push_back(&portable::table());
    if (mkl_is_faster()) tables.insert(tables.begin(), &with_mkl(*tables.front()));
    if (tables.front()->has_bf16 && obtain_amx())
        tables.insert(tables.begin(), &with_amx(*tables.front()));
    tables.push_back(nullptr);
    return tables;
}

std::string name_of(const Table* table) { return table != nullptr ? table->name : "libtorch"; }

const Table* find(const std::string& name) {
    for (const Table* table : supported()) {
        if (name_of(table) == name) return table;
    }
    throw InputError(fmt::format("TOMNN_KERNELS: this processor has no kernels '{}'; it has {}",
                                 name, fmt::join(available_kernels(), ", ")));
}

const Table*& selection() {
    static const Table* table = [] {
        const char* wanted = std::getenv("TOMNN_KERNELS");
        return wanted != nullptr && *wanted != 0 ? find(wanted) : supported().front();
    }();
    return table;
}

}  // namespace

const Table* active() { return selection(); }
const Table* exchange(const Table* table) { return std::exchange(selection(), table); }

Index thread_count() { return at::in_parallel_region() ? 1 : at::get_num_threads(); }

// A thread starts on its own stretch, whose data it is likely to have cached, and then helps
// others.
void run_parallel(Index count, void (*body)(const void*, Index, Index), const void* closure) {
    const Index threads = std::min(count, thread_count());
    if (threads <= 1) return body(closure, 0, count);
    struct alignas(64) Stretch {
        std::atomic<Index> taken = 0;
    };
    std::vector<Stretch> stretches(threads);
    const Index bite = std::max<Index>(count / (32 * threads), 1);
    at::parallel_for(0, threads, 1, [&](Index own, Index /*end*/) {
        for (Index turn = 0; turn < threads; ++turn) {
            const Index number = (own + turn) % threads;
            const Index start = count * number / threads;
            const Index end = count * (number + 1) / threads;
            for (Index at = 0; (at = start + stretches[number].taken.fetch_add(bite)) < end;) {
                body(closure, at, std::min(at + bite, end));
            }
        }
    });
}

float* scratch(Scratch purpose, Index floats) {
    struct Buffer {
        c10::DataPtr memory;
        Index floats = 0;
    };
    thread_local std::array<Buffer, static_cast<std::size_t>(Scratch::count)> buffers;
    Buffer& buffer = buffers[static_cast<std::size_t>(purpose)];
    if (floats > buffer.floats) {
        buffer.memory =
            c10::GetDefaultCPUAllocator()->allocate((floats + floats / 8) * sizeof(float));
        buffer.floats = floats + floats / 8;
    }
    return static_cast<float*>(buffer.memory.get());
}

}  // namespace cpu

std::vector<std::string> available_kernels() {
    std::vector<std::string> names;
    for (const cpu::Table* table : cpu::supported()) names.push_back(cpu::name_of(table));
    return names;
}

std::string current_kernels() { return cpu::name_of(cpu::active()); }

void use_kernels(const std::string& name) { cpu::selection() = cpu::find(name); }

}  // namespace tomnn::nn

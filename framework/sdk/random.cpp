#include "tomnn/random.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace tomnn {

Random Random::stream(std::string_view name) const {
    std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
    for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    return stream(hash);
}

double Random::normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
}

Permutation::Permutation(std::int64_t size, Random random)
    : size_(size), key_(random.next()), bits_(std::max<int>(2, std::bit_width(size_ - 1))) {}

// A Feistel network on the next power of two, applied again until it lands inside the range.
std::int64_t Permutation::operator()(std::int64_t index) const {
    const int low_bits = bits_ / 2;
    const std::uint64_t low_mask = (std::uint64_t{1} << low_bits) - 1;
    const std::uint64_t high_mask = (std::uint64_t{1} << (bits_ - low_bits)) - 1;
    std::uint64_t value = index;
    do {
        std::uint64_t low = value & low_mask;
        std::uint64_t high = value >> low_bits;
        for (std::uint64_t round = 0; round < 4; round += 2) {
            high = (high + Random::scramble(key_ + (low << 2) + round)) & high_mask;
            low = (low + Random::scramble(key_ + (high << 2) + round + 1)) & low_mask;
        }
        value = (high << low_bits) | low;
    } while (value >= size_);
    return static_cast<std::int64_t>(value);
}

}  // namespace tomnn

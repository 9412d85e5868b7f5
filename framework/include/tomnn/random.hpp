#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace tomnn {

/// SplitMix64 with distributions of our own, since the standard library's differ between
/// implementations. It is cheap to make, so make one per example:
/// `Random(seed).stream(split).stream(index)`.
class Random {
  public:
    explicit Random(std::uint64_t seed) : state_(scramble(seed + increment)) {}

    /// An independent generator, which leaves this one as it is.
    [[nodiscard]] Random stream(std::uint64_t number) const {
        return Random(state_ ^ scramble(number * increment + 1));
    }
    [[nodiscard]] Random stream(std::string_view name) const;

    std::uint64_t next() { return scramble(state_ += increment); }

    /// Uniform over 0 to `bound` - 1, with a bias below bound / 2^64.
    std::int64_t below(std::int64_t bound) {
        return static_cast<std::int64_t>((static_cast<__uint128_t>(next()) * bound) >> 64);
    }
    /// Uniform over [0, 1).
    double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
    double normal();

    template <class Sequence>
    void shuffle(Sequence& items) {
        for (auto left = static_cast<std::int64_t>(items.size()); left > 1; --left) {
            std::swap(items[left - 1], items[below(left)]);
        }
    }

    /// A bijection on 64-bit words in which every bit affects every other.
    static constexpr std::uint64_t scramble(std::uint64_t word) {
        word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
        word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
        return word ^ (word >> 31);
    }

  private:
    static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;
    std::uint64_t state_;
};

/// A shuffled order of 0 to `size` - 1 that takes no memory. With only a few items some orders
/// are likelier than others, so shuffle those with Random::shuffle.
class Permutation {
  public:
    Permutation(std::int64_t size, Random random);
    std::int64_t operator()(std::int64_t index) const;

  private:
    std::uint64_t size_;
    std::uint64_t key_;
    int bits_;
};

}  // namespace tomnn

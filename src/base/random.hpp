#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

namespace unsmear {

/// Counter-based random numbers: the n-th draw is a hash of the key and n (SplitMix64, Steele, Lea
/// and Flood 2014). A stream keyed by seed, event and sample is the same on any thread or shard.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(mix(seed + golden)) {}

  /// Returns an independent stream, for example that of one event.
  [[nodiscard]] constexpr Random keyed(std::uint64_t key) const {
    return Random(state_ ^ mix(key * golden + 1));
  }

  constexpr std::uint64_t bits() { return mix(state_ += golden); }

  /// Passes over `count` calls of `bits`.
  constexpr void skip(std::uint64_t count) { state_ += count * golden; }

  /// Draws uniformly from (0, 1), ends excluded.
  constexpr double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

  /// Draws uniformly from [0, count).
  constexpr std::uint64_t below(std::uint64_t count) { return bits() % count; }

  /// Draws a standard normal number, by the Box-Muller transform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Shuffles by Fisher and Yates. Unlike std::shuffle it gives the same order with every standard
  /// library.
  template <class Range>
  void shuffle(Range& range) {
    for (auto i = range.size(); i > 1; --i) std::swap(range[i - 1], range[below(i)]);
  }

 private:
  static constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;

  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

}  // namespace unsmear

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace unsmear {

/// A basis for smooth functions of a few variables: linear B-splines in each variable, and their
/// products on a coarser grid for each pair. Beyond the outer knots they are constant.
class LinearSplines {
 public:
  /// A spline that is not 0 at a point.
  struct Entry {
    std::uint32_t index = 0;
    float value = 0;
  };

  /// Its splines are numbered from `offset` on, and the knot of `second` runs fastest.
  struct Pair {
    std::size_t first = 0, second = 0, offset = 0;
  };

  /// Each variable needs at least two knots, which rise.
  explicit LinearSplines(std::vector<std::vector<double>> knots);

  [[nodiscard]] std::size_t variables() const { return knots_.size(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::vector<double>& knots(std::size_t v) const { return knots_[v]; }
  /// Returns the index of the spline at a variable's first knot.
  [[nodiscard]] std::size_t offset(std::size_t v) const { return offsets_[v]; }
  [[nodiscard]] const std::vector<Pair>& pairs() const { return pairs_; }
  /// Returns at most seven of a variable's knots, evenly spread.
  [[nodiscard]] const std::vector<double>& pair_knots(std::size_t v) const { return coarse_[v]; }

  [[nodiscard]] std::size_t entries_per_point() const {
    return 2 * variables() + 4 * pairs_.size();
  }
  /// Returns `entries_per_point` entries for each row of `points`.
  [[nodiscard]] std::vector<Entry> at(std::span<const float> points) const;

 private:
  std::vector<std::vector<double>> knots_, coarse_;
  std::vector<std::size_t> offsets_;
  std::vector<Pair> pairs_;
  std::size_t size_ = 0;
};

}  // namespace unsmear

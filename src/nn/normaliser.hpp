#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace unsmear {

struct TensorFile;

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

/// Makes each of some features standard normal at every value of the conditions, by a rising map:
///
///     u = (y − location) exp(−log width),    z = offset + ∫₀ᵘ exp(log slope(t)) dt.
///
/// The slope is constant between neighbouring `joints`. Each parameter is a sum of the `splines`.
struct Normaliser {
  /// The order of a feature's parameters. A log slope follows for each segment.
  static constexpr std::size_t location = 0, log_width = 1, offset = 2, first_log_slope = 3;

  LinearSplines splines;       ///< They are functions of the conditions.
  std::vector<double> joints;  ///< Rising values of u.
  std::size_t features = 0;
  std::vector<float> coefficients;  ///< By spline, then by feature, then by parameter.

  [[nodiscard]] std::size_t segments() const { return joints.size() + 1; }
  [[nodiscard]] std::size_t parameters() const { return first_log_slope + segments(); }

  /// Returns how much of the way from 0 to `u` lies in a segment, with the sign of `u`.
  [[nodiscard]] double length_in(std::size_t segment, double u) const {
    const double low = segment == 0 ? -HUGE_VAL : joints[segment - 1];
    const double high = segment == joints.size() ? HUGE_VAL : joints[segment];
    return std::clamp(u, low, high) - std::clamp(0.0, low, high);
  }

  /// Maps `values` in place. Both arguments have a row for each event. NaN stays NaN.
  void map(std::span<const float> conditions, std::span<float> values) const;

  /// Adds tensors whose names start with `name`.
  void store(const std::string& name, TensorFile& file) const;
  /// Throws InputError unless the tensors are sound and have these sizes.
  static Normaliser restore(const std::string& name, const TensorFile& file, std::size_t features,
                            std::size_t conditions);
};

}  // namespace unsmear

#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace unsmear {

struct TensorFile;

/// The ways in which a profile looks at several conditions at once.
struct JointView {
  /// These bound the cost for each event, which grows with the square of their number.
  static constexpr std::size_t max_conditions = 64, max_paired = 32;

  std::vector<std::size_t> conditions;  ///< The conditions that take part.
  /// Each of them has three, which divide each pair of the first `max_paired` into 4 × 4 cells.
  std::vector<double> quartiles;
  /// For each of them a row of coefficients and a constant. They give its residual to the linear
  /// prediction from all the others, in standard deviations. That sees narrow directions, which
  /// cells cannot resolve.
  std::vector<double> residuals;

  /// Returns the pairs as indices of conditions, in the order of their cells.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> pairs() const;
  /// Counts the bins of all residuals and the cells of all pairs.
  [[nodiscard]] std::size_t bins() const;
};

/// Coarse histograms of the flow's conditions, by which a file is compared with the simulation.
struct RecoProfile {
  static constexpr std::size_t bins = 10;

  RecoProfile() = default;
  explicit RecoProfile(std::size_t conditions, std::shared_ptr<const JointView> view = nullptr);

  /// The sums of the weights, condition after condition; with a `joint` view, its residuals and
  /// pairs follow.
  std::vector<double> sums;
  std::vector<double> squares;  ///< The sums of the squared weights.
  std::shared_ptr<const JointView> joint;

  [[nodiscard]] std::size_t conditions() const;
  /// Returns an empty profile with the same view. Only such profiles can be added or compared
  /// jointly.
  [[nodiscard]] RecoProfile blank() const { return RecoProfile(conditions(), joint); }

  /// `gross` is the sum of |w| over all rows that fluctuate together with this one, if there are
  /// others.
  void add(std::span<const float> conditions, double weight, double gross = 0);
  void add(const RecoProfile& other);

  struct Difference {
    double significance;  ///< In standard deviations, from χ².
    double distance;      ///< The share of events that would have to change bins.
  };
  [[nodiscard]] Difference difference(const RecoProfile& other, std::size_t condition) const;

  struct JointDifference : Difference {
    std::size_t first, second;  ///< Indices of conditions, the same for a residual.
  };
  /// Compares each residual and each pair. The result is empty unless both profiles have the same
  /// view.
  [[nodiscard]] std::vector<JointDifference> joint_differences(const RecoProfile& other) const;

  void store(const std::string& name, TensorFile& file) const;
  static RecoProfile restore(const std::string& name, const TensorFile& file,
                             std::size_t conditions);

 private:
  [[nodiscard]] Difference difference_in(const RecoProfile& other, std::size_t first,
                                         std::size_t count) const;
};

}  // namespace unsmear

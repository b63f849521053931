#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace unsmear {

/// The ways in which a profile looks at several conditions at once.
struct JointView {
  /// Bound the cost for each event, which grows with the square of their number.
  static constexpr std::size_t most_conditions = 64, most_paired = 32;

  std::vector<std::size_t> conditions;  ///< Those that take part.
  /// Three for each of them. They divide each pair of the first `most_paired` into 4 × 4 cells.
  std::vector<double> quartiles;
  /// For each of them a row of coefficients and a constant. They give its residual to the linear
  /// prediction from all the others, in standard deviations. That sees narrow directions, which
  /// cells cannot resolve.
  std::vector<double> residuals;

  /// As indices of conditions, in the order of their cells.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> pairs() const;
  /// The bins of all residuals and the cells of all pairs.
  [[nodiscard]] std::size_t bins() const;
};

/// Coarse histograms of the flow's conditions, by which a file is compared with the simulation.
struct RecoProfile {
  static constexpr std::size_t bins = 10;

  RecoProfile() = default;
  explicit RecoProfile(std::size_t conditions, std::shared_ptr<const JointView> view = nullptr);

  /// Of the weights, condition after condition; with a `joint` view, its residuals and pairs
  /// follow.
  std::vector<double> sums;
  std::vector<double> squares;  ///< Of the squared weights.
  std::shared_ptr<const JointView> joint;

  [[nodiscard]] std::size_t conditions() const;
  /// An empty profile with the same view. Only such profiles can be added or compared jointly.
  [[nodiscard]] RecoProfile blank() const { return RecoProfile(conditions(), joint); }

  void add(std::span<const float> conditions, double weight);
  void add(const RecoProfile& other);

  struct Difference {
    double significance;  ///< In standard deviations, from χ².
    double distance;      ///< The share of events that would have to change bins.
  };
  [[nodiscard]] Difference difference(const RecoProfile& other, std::size_t condition) const;

  struct JointDifference : Difference {
    std::size_t first, second;  ///< Conditions. They are the same for a residual.
  };
  /// Of each residual and each pair. Empty unless both profiles have the same view.
  [[nodiscard]] std::vector<JointDifference> joint_differences(const RecoProfile& other) const;

 private:
  [[nodiscard]] Difference difference_in(const RecoProfile& other, std::size_t first,
                                         std::size_t count) const;
};

}  // namespace unsmear

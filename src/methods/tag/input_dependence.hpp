#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/stats/weighted.hpp"
#include "unsmear/tag/smooth_regression.hpp"

namespace unsmear {

/// One of a classifier's inputs in each background event.
struct InputColumn {
  std::size_t column = 0;      ///< Its index in the classifier's row.
  bool is_discrete = false;    ///< Such as a small count, or whether an input has its sentinel.
  std::vector<double> values;  ///< A continuous one is NaN where the event has a sentinel.
  double slope = 0;  ///< The derivative of the classifier's logit by it, where that is high.
};

/// How the background's inputs still depend on the protected variables m once each continuous one
/// is its residual: the discrete ones' probabilities change, and so do all correlations.
///
/// Each discrete input has probabilities that depend on m. Each continuous one follows the chain
///
///     x_j = a_j(m) + Σ_i b_ji(m) q_i(m) + Σ_{k<j} c_jk(m) ε_k + σ_j(m) ε_j.
///
/// The q are contrasts between the values of the discrete inputs. They and the ε have the mean 0
/// and are uncorrelated at every m, and for given discrete values the ε have the same variance at
/// every m. An event is moved to the m of another, its donor, by keeping its discrete values and
/// its ε, and changing its weight.
///
/// The c move all events as the bulk's correlations change. That is right for inputs that are
/// jointly normal. It is wrong where a tail is a population of its own which stays in place, as QCD
/// jets with two hard prongs do. So the c are left out if any ε has heavy tails.
class InputDependence {
 public:
  /// The regression's conditions are the m of the same events. It must outlive this.
  InputDependence(const SmoothRegression& regression, std::vector<InputColumn> inputs);

  /// Returns whether anything was found to depend on m.
  [[nodiscard]] bool varies() const { return varies_; }

  /// Returns whether the chain includes the terms c_jk.
  [[nodiscard]] bool follows_correlations() const { return follows_correlations_; }

  /// Sets the continuous inputs in `rows`, which has the classifier's row for each of the `events`.
  void move(WeightedRows events, std::size_t donor, std::span<float> rows) const;

  /// Returns the weights of the `events`, scaled to give each discrete input the donor's
  /// probabilities.
  [[nodiscard]] std::vector<double> weights_at(WeightedRows events, std::size_t donor) const;

 private:
  struct Discrete {
    /// For each event, the rank of its value among the distinct ones.
    std::vector<std::uint8_t> categories;
    /// For each category k but the last, P(k | at least k) at each event's m.
    std::vector<std::vector<double>> hazards;

    /// Returns the q that sets category k against the higher ones, for `event` at the m of `donor`.
    [[nodiscard]] double contrast(std::size_t k, std::size_t event, std::size_t donor) const;
    /// Returns each category's probability at the m of `donor`.
    [[nodiscard]] std::vector<double> probabilities(std::size_t donor) const;
  };

  /// The matrices are coefficients of the regression.
  struct Continuous {
    std::optional<std::size_t> column;  ///< None for the sum that heads the chain.
    std::vector<double> noise;          ///< ε, once the fit has ended. NaN for a sentinel.
    DenseMatrix mean, log_width;
    std::vector<DenseMatrix> slopes;  ///< The b, and then the c.
  };

  [[nodiscard]] Discrete fit_discrete(std::span<const double> values) const;
  void fit_chain(std::span<const InputColumn> inputs);
  [[nodiscard]] bool has_heavy_tails(const Continuous& input) const;
  void take_out_discrete();
  /// Fits the slope number `index` of each continuous input from `first` on, and subtracts its
  /// term.
  void take_out(std::vector<double> covariate, std::size_t index, std::size_t first);
  void take_out_width(Continuous& input) const;
  [[nodiscard]] std::vector<double> evened_over_categories(std::vector<double> noise,
                                                           const DenseMatrix& log_width) const;

  const SmoothRegression& regression_;
  std::vector<Discrete> discrete_;
  std::size_t contrasts_ = 0;
  std::vector<Continuous> continuous_;
  bool follows_correlations_ = true, varies_ = false;
};

}  // namespace unsmear

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/event/dataset.hpp"
#include "unsmear/xsec/omnifold/basis.hpp"

namespace unsmear {

/// Events as rows of variables, on any scale. NaN stands for a missing value.
struct OmnifoldEvents {
  std::size_t truth_width = 0;
  std::size_t reco_width = 0;
  std::span<const double> truth;  ///< Every simulated event that has a truth, selected or not.
  std::span<const double> reco;   ///< The selected simulated events.
  /// For each of those, its row in `truth`, or `Dataset::no_truth` for a fake.
  std::span<const std::size_t> truth_of;
  std::span<const double> background;  ///< The selected events of all backgrounds.
  std::span<const double> data;
};

/// A weight of either sign for each selected event. The backgrounds' are in the data's units.
struct OmnifoldWeights {
  std::vector<double> simulation;
  std::vector<double> background;
  std::vector<double> data;
  /// Unless empty, the weights with which the simulated and then the background events count as
  /// further data. With `data` all zero, they make a pseudo-experiment or an expectation.
  std::vector<double> pseudo_data;
};

struct OmnifoldSettings {
  std::size_t iterations = 8;
  std::uint64_t seed = 1;  ///< Runs with other seeds give the `training` error.
};

/// OmniFold (Andreassen et al. 2020), which finds the factor f(truth) on the simulation's weights w
/// that makes it match the data. Each iteration fits two classifiers:
///
///  1. at reco level, r(reco) = data / (w f + backgrounds);
///  2. at truth level, on the selected events, the ratio of w f r to w f, which multiplies f.
///
/// Misses take the f of selected events with the same truth. Fakes take the first iteration's r and
/// keep it, so that the simulation's purity applies to the data.
///
/// The constructor trains the classifiers' hidden layers. `fit` then runs all iterations with last
/// layers alone, which is cheap, convex and continuous in the weights. It gives the nominal result
/// and every replica. All member functions may be called from many threads.
class Omnifold {
 public:
  /// Throws InputError for weights that are not finite, or that leave no signal in the data.
  Omnifold(const OmnifoldEvents& events, const OmnifoldWeights& weights,
           const OmnifoldSettings& settings = {}, const Monitor& monitor = {});

  /// Returns the same hidden layers on other events, with their nominal weights. Either object's
  /// `factors` takes the fits of both.
  [[nodiscard]] Omnifold on_events(const OmnifoldEvents& events,
                                   const OmnifoldWeights& weights) const;

  /// Runs the iterations, by default as many as the settings say. Returns the coefficients of log
  /// f.
  [[nodiscard]] std::vector<double> fit(const OmnifoldWeights& weights,
                                        std::optional<std::size_t> iterations = {}) const;

  /// Returns f for each row of the truth. It includes the normalisation: w f counts events of the
  /// data.
  [[nodiscard]] std::vector<double> factors(std::span<const double> coefficients) const;

  /// Returns the weights of an experiment whose data are just what the simulation and the
  /// backgrounds predict, with these factors on the rows of the truth. Fakes get the mean factor.
  [[nodiscard]] OmnifoldWeights expectation(OmnifoldWeights weights,
                                            std::span<const double> factors) const;

  [[nodiscard]] std::size_t iterations() const { return iterations_; }
  /// Returns the variables of a row of the truth, each mapped to a standard normal one.
  [[nodiscard]] std::span<const float> truth_scores(std::size_t row) const {
    const std::size_t width = truth_basis_.width();
    return std::span(truth_.scores).subspan(table_rows_[row] * width, width);
  }

 private:
  /// One level's events. At reco level they are the simulation's, the backgrounds' and the data's.
  /// At truth level they are the selected events, with a placeholder for a fake, and the misses.
  struct Level {
    std::vector<float> scores;
    FeatureTable table;
    /// Multiplies both classes' weights, so that these count effective events everywhere.
    std::vector<float> flattening;
    std::optional<Cholesky> preconditioner;
  };
  struct State;

  Omnifold(OmnifoldBasis reco_basis, OmnifoldBasis truth_basis, std::size_t iterations);

  void take_events(const OmnifoldEvents& events, const OmnifoldWeights& weights);
  void flatten(const OmnifoldWeights& weights);
  void precondition(const OmnifoldWeights& weights);
  [[nodiscard]] State start(const OmnifoldWeights& weights) const;
  [[nodiscard]] State iterate(const OmnifoldWeights& weights, std::size_t iterations) const;
  [[nodiscard]] ClassWeights reco_classes(const State& state) const;
  [[nodiscard]] ClassWeights truth_classes(const State& state,
                                           std::span<const float> log_ratios) const;

  OmnifoldBasis reco_basis_, truth_basis_;
  std::size_t iterations_;
  Level reco_, truth_;
  std::vector<std::size_t> truth_of_;
  std::vector<std::size_t> table_rows_;  ///< For each row of the truth, its event in `truth_`.
};

}  // namespace unsmear

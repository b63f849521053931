#pragma once

#include <string>
#include <vector>

#include "unsmear/xsec/checks/adaptation.hpp"

namespace unsmear {

/// All that `adapt` finds out.
struct AdaptedModel {
  /// The limit on an observable's `misplaced` share.
  static constexpr double bias_tolerance = 0.1;
  /// The limit on each of its `deviations`.
  static constexpr double closure_tolerance = 0.05;

  struct Distribution {
    double median = 0;
    std::vector<double> shares;  ///< The share of the whole weight in each bin.
  };

  struct Observable {
    std::string name;
    std::string expression;
    std::string unit;
    bool is_shown = false;  ///< It is the card's, or has been reweighted.
    std::vector<double> edges;
    Distribution simulated;   ///< The simulation's truth.
    Distribution reweighted;  ///< The simulation's truth, reweighted.
    Distribution before;      ///< The data, unfolded by the given model.
    Distribution after;       ///< The data, unfolded by the adapted model.
    Distribution closure;     ///< The reweighted simulation, unfolded by the adapted model.
    /// The share of `closure` at or below the median of `reweighted`, less that of `reweighted`.
    double misplaced = 0;
    /// (`closure` − `reweighted`) / `reweighted`, in bins of equal population.
    std::vector<Estimate> deviations;
  };

  /// One unfolding of data and simulation, and a classifier between the two results.
  struct Round {
    double significance = 0;      ///< The significance of the difference in held-out events.
    double spread = 0;            ///< The spread of its log weights, as far as they hold there.
    std::vector<double> medians;  ///< One for each observable of the unfolded data.
  };

  Adaptation adaptation;
  bool is_changed = false;
  std::vector<Round> rounds;
  std::vector<Observable> observables;
  std::vector<Check> checks;
  Verdict verdict;
};

/// Sets the checks and the verdict.
void judge(AdaptedModel& result);

/// Returns a table for the terminal.
std::string summary_text(const AdaptedModel& result);

Json adapted_model_json(const AdaptedModel& result);

}  // namespace unsmear

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "unsmear/stats/check.hpp"
#include "unsmear/tag/checks/sculpting.hpp"

namespace unsmear {

/// The divergence that random cuts of one rejection leave, which no tagger undercuts but by luck.
struct RandomCut {
  double rejection = 0;
  Estimate jsd;
};

/// A protected variable, a close-up of it around a narrow signal, or all variables together.
struct ProtectedSpectrum {
  std::string name;
  std::string expression;
  /// The outer bins also hold what lies beyond. Empty for the cells of several variables.
  std::vector<double> edges;
  bool is_close_up = false;
  std::vector<double> signal, background;  ///< The weight in each bin, before any cut.
  std::vector<RandomCut> ceiling;
};

/// The dependence between the score and a `ProtectedSpectrum`, in the background.
struct Dependence {
  std::optional<double> pearson;  ///< None for several variables, or a constant.
  double distance = 0;            ///< dCor, not its square.
  double distance_by_chance = 0;  ///< dCor with the scores shuffled.
};

/// A cut that the model holds.
struct WorkingPoint {
  std::size_t percent = 0;
  CutResult cut;
  CheckOutcome outcome = CheckOutcome::not_enough_events;
};

struct TaggerResult {
  std::string name;
  std::string method;
  std::optional<double> lambda;
  Estimate auc;
  std::vector<double> roc_signal, roc_background;  ///< Efficiencies.
  CutResult cut;  ///< At the validation's signal efficiency, on the test events.
  std::vector<WorkingPoint> working_points;
  std::vector<Dependence> dependence;  ///< On each spectrum but the close-ups, which come last.

  CheckOutcome outcome = CheckOutcome::not_enough_events;  ///< The outcome at `cut`.
  std::vector<Check> checks;  ///< The checks of `cut`, and then those of the working points.
  Verdict verdict;
};

/// Every number by which taggers are judged, on the same events.
struct TaggerValidation {
  double efficiency = 0.5;
  std::optional<double> tolerance;  ///< The card's `tagger.jsd`.
  std::vector<ProtectedSpectrum> spectra;
  std::vector<TaggerResult> taggers;
  /// In a scan, taggers of one method form a curve, and the verdict is that of the best of all.
  bool is_scan = false;
  Verdict verdict;
};

/// Returns the spectrum whose JSD most exceeds that of a random cut.
std::size_t worst_spectrum(const CutResult& cut);

/// Returns, among the taggers of a `method` or among all, the one with the highest rejection among
/// those that pass, or else among those whose cut passes, or else the one that sculpts least. Needs
/// the verdicts.
const TaggerResult& best_tagger(const TaggerValidation& validation, std::string_view method = {});

/// Returns a name such as "R50".
std::string rejection_name(double efficiency);

/// Sets the checks, the outcomes and the verdicts. A tagger fails where any cut fails. It passes
/// where none does and the card's cut passes; its summary then names the cuts that have no verdict.
void judge(TaggerValidation& validation);

}  // namespace unsmear

#pragma once

#include <optional>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/reconstruction/assignment_network.hpp"
#include "unsmear/reconstruction/truth_rows.hpp"

namespace unsmear {

/// What stands between the steps of one kind and their flow.
struct StepInputs {
  /// Returns the flow's points. `random`, unless null, spreads point masses over their intervals.
  /// `log_dets`, unless empty, grows for each row by log |d point / d coordinates|.
  [[nodiscard]] std::vector<float> points(const StepKind& kind, const TruthRows::Steps& rows,
                                          Random* random, std::span<double> log_dets = {}) const;

  Scaler scaler;
  std::vector<QuantileMap> maps;
  std::vector<bool> is_absolute;
};

struct StepFlow : StepInputs {
  std::vector<Flow> flows;  ///< The step has their even mixture. With none it never occurs.
};

/// The posterior of a process whose jets must be assigned, or which has a missing pT:
///
///     p(x | y) = p(a | y) Π p(step | earlier steps, a, y) p(labels | steps, y) α(x, y) / Z(y).
///
/// A draw takes an assignment a, builds the event by that assignment's plan, and labels its
/// exchangeable particles. It is accepted with the probability α of the *correction*, and never if
/// matching it would give another assignment. So each truth x has one term, however many
/// assignments there are. Z is the share of the draws that is accepted.
struct Reconstruction {
  DecayChains chains;
  BuildPlans plans{chains};
  std::optional<AssignmentNetwork> assignment;  ///< Empty without roles.
  std::vector<StepFlow> steps;                  ///< One for each of the plans' kinds.
  std::optional<ScaledMlp> labels;              ///< It gives each option of a choice its logit.
  std::optional<ScaledMlp> correction;          ///< It gives the logit of α. Without it α is 1.
  std::vector<TrainingRecord> trainings;        ///< Those of all but the steps' flows.

  [[nodiscard]] std::size_t count_parameters() const;
  [[nodiscard]] std::size_t ensemble_size() const;
  [[nodiscard]] bool is_bayesian() const;
  /// Returns the model with one `member` of each step's ensemble, and with drawn Bayesian weights.
  [[nodiscard]] Reconstruction sampled(std::uint64_t member, Random random) const;

  /// Returns the JSON, and puts the arrays into `file` under names that start with `name`.
  Json store(const std::string& name, TensorFile& file) const;
  /// Checks every index and size that it reads. Throws InputError.
  static Reconstruction restore(const Setting& json, const std::string& name,
                                const TensorFile& file, const Analysis& analysis,
                                const Coordinates& coordinates);
};

}  // namespace unsmear

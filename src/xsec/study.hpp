#pragma once

#include <functional>
#include <optional>

#include "unsmear/xsec/fit_method.hpp"
#include "unsmear/xsec/trials.hpp"
#include "unsmear/xsec/unfolder.hpp"

namespace unsmear {

struct StudyInput {
  CrossSectionSpec spec;
  Analysis analysis;
  Side truth_side;
  Side reco_side;
  MeasuredSamples samples;
  // What is not given is trained, if the method needs it.
  std::optional<Model> flow;
  std::optional<Corrections> corrections;
  /// The samples that one of `spec.variations` replaces.
  std::function<std::vector<EventSample>(const VariationSpec&)> read_variation;
  /// The truth of those `spec.predictions` that have files.
  std::vector<EventSample> predictions;
};

struct StudyOptions {
  std::uint64_t seed = 1;
  int threads = 0;  ///< As for `use_threads`.
  std::string device = "cpu";
  Monitor monitor;
  /// Gives the flow's training its checkpoint.
  std::function<void(FitOptions&)> use_checkpoint = [](FitOptions&) {};
};

/// A measurement of cross sections: its nominal result, and any of its trials.
class Study {
 public:
  /// Checks the input, trains and finds the nominal weights.
  Study(StudyInput input, StudyOptions options);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  [[nodiscard]] const MeasuredSamples& samples() const { return input_.samples; }
  /// Empty where the method is OmniFold.
  [[nodiscard]] const std::optional<Model>& flow() const { return input_.flow; }
  [[nodiscard]] const Corrections& corrections() const { return input_.corrections.value(); }
  /// Empty unless the unfolded events are asked for.
  [[nodiscard]] const std::optional<Unfolder>& unfolder() const { return unfolder_; }

  /// The simulated events that a result has weights for.
  [[nodiscard]] std::size_t fiducial_events() const { return truth().rows.size(); }
  [[nodiscard]] std::vector<double> fiducial_rows(std::size_t first, std::size_t count) const;

  /// Without uncertainties. Warns of what bears on it.
  [[nodiscard]] CrossSections nominal() const;

  /// Not for several threads at once.
  [[nodiscard]] TrialResult run(const Trial& trial) const;

 private:
  /// A source whose size the fit finds.
  struct Profiled {
    const SystematicSpec* source;
    std::vector<Experiment> sides;
  };

  // The steps of the constructor, in study.cpp.
  void check_input() const;
  void train_flow();
  void read_profiled();
  void solve();
  [[nodiscard]] Adaptation adaptation() const;

  // The trials, in study_trials.cpp.
  [[nodiscard]] TrialResult replica(const Trial& trial) const;
  [[nodiscard]] TrialResult member(const VariationSpec& variation) const;
  [[nodiscard]] TrialResult varied(const MeasuredSamples& samples, double luminosity) const;
  [[nodiscard]] TrialResult omnifold_cross_check() const;
  /// With data that are just what the result predicts, if its truth is multiplied by these.
  [[nodiscard]] Experiment expected(SimulatedWeights factors) const;
  [[nodiscard]] Experiment distorted(Random random) const;
  [[nodiscard]] Experiment stressed(std::size_t index) const;
  [[nodiscard]] std::vector<double> stress_weights(const NamedExpression& stress) const;
  /// Of a test: its values and its truth.
  [[nodiscard]] TrialResult tested(const Experiment& experiment,
                                   const Method::Solution& solution) const;
  /// From the weights of the nominal fiducial events, and then with the unfolded events' too.
  [[nodiscard]] TrialResult weighted(const Experiment& experiment, std::span<const double> weights,
                                     double luminosity = 1) const;
  [[nodiscard]] TrialResult published(const Experiment& experiment, std::span<const double> weights,
                                      double luminosity = 1) const;

  [[nodiscard]] const SampleTruth& truth() const { return *experiment_.simulated_truth.events; }
  [[nodiscard]] Bases bases() const { return {frame_.basis(), summaries_.value().basis()}; }
  [[nodiscard]] MeasuredSamples samples_of(const VariationSpec& variation) const;
  [[nodiscard]] FitOptions fit_options() const;
  [[nodiscard]] BinValues in_picobarns(BinValues yields) const;

  StudyInput input_;
  StudyOptions options_;
  Coordinates coordinates_;
  Frame frame_;
  std::optional<Summaries> summaries_;
  Experiment experiment_;
  std::vector<Profiled> profiled_;
  std::unique_ptr<const Method> method_;
  const FitMethod* fit_ = nullptr;  ///< The method, unless that is OmniFold.
  std::optional<Unfolder> unfolder_;
  mutable std::optional<SumMatcher> matcher_;  ///< Made when a variation first has other events.
};

}  // namespace unsmear

#pragma once

#include <functional>
#include <optional>

#include "unsmear/xsec/fit_method.hpp"
#include "unsmear/xsec/unfolder.hpp"
#include "unsmear/xsec/variations.hpp"

namespace unsmear {

struct XsecInput {
  CrossSectionSpec spec;
  Analysis analysis;
  MeasuredSamples samples;
  // What is not given is trained, if the method needs it.
  std::optional<Model> flow;
  std::optional<Corrections> corrections;
  /// The samples that one of `spec.variations` replaces.
  std::function<std::vector<EventSample>(const VariationSpec&)> read_variation;
  /// The truth of those `spec.predictions` that have files.
  std::vector<EventSample> predictions;
};

struct XsecSettings {
  std::uint64_t seed = 1;
  int threads = 0;  ///< 0 means `default_threads`.
  std::string device = "cpu";
  Monitor monitor;
  /// Gives the flow's training its checkpoint.
  std::function<void(FitOptions&)> use_checkpoint = [](FitOptions&) {};
};

/// A cross-section analysis, which gives its nominal result and that of any variation.
class XsecAnalysis {
 public:
  /// Checks the input, trains and finds the nominal weights.
  XsecAnalysis(XsecInput input, XsecSettings options);
  XsecAnalysis(const XsecAnalysis&) = delete;
  XsecAnalysis& operator=(const XsecAnalysis&) = delete;

  [[nodiscard]] const CrossSectionSpec& spec() const { return input_.spec; }
  [[nodiscard]] std::uint64_t seed() const { return options_.seed; }
  [[nodiscard]] const MeasuredSamples& samples() const { return input_.samples; }
  /// There is none where the method is OmniFold, unless one was given.
  [[nodiscard]] const std::optional<Model>& flow() const { return input_.flow; }
  [[nodiscard]] const Corrections& corrections() const { return input_.corrections.value(); }
  /// There is none unless the unfolded events are asked for.
  [[nodiscard]] const std::optional<Unfolder>& unfolder() const { return unfolder_; }

  /// Returns the number of simulated events that a result has weights for.
  [[nodiscard]] std::size_t fiducial_events() const { return truth().rows.size(); }
  [[nodiscard]] std::vector<double> fiducial_rows(std::size_t first, std::size_t count) const;

  /// Returns the result without uncertainties, and warns of what bears on it.
  [[nodiscard]] CrossSections nominal() const;

  /// Must not be called from several threads at once.
  [[nodiscard]] VariationResult run(const Variation& variation) const;

 private:
  /// A source whose size the fit finds.
  struct Profiled {
    const SystematicSpec* source;
    std::vector<Experiment> sides;
  };

  // The steps of the constructor, in analysis.cpp.
  void check_input() const;
  void train_flow();
  void read_profiled();
  void solve();
  [[nodiscard]] Adaptation adaptation() const;

  // The variations, in analysis_variations.cpp.
  [[nodiscard]] VariationResult replica(const Variation& variation) const;
  [[nodiscard]] VariationResult member(const VariationSpec& variation) const;
  [[nodiscard]] VariationResult varied(const MeasuredSamples& samples, double luminosity) const;
  [[nodiscard]] CrossSections::Alternative bayes_cross_check(const BinValues& yields) const;
  [[nodiscard]] VariationResult omnifold_cross_check() const;
  /// Returns an experiment whose data are just what the result predicts, if its truth is multiplied
  /// by these factors.
  [[nodiscard]] Experiment expected(SimulatedWeights factors) const;
  [[nodiscard]] Experiment distorted(Random random) const;
  [[nodiscard]] Experiment stressed(std::size_t index) const;
  [[nodiscard]] std::vector<double> stress_weights(const NamedExpression& stress) const;
  /// Returns the values and the truth of a test.
  [[nodiscard]] VariationResult tested(const Experiment& experiment,
                                       const ReweightingMethod::Solution& solution) const;
  /// Returns the result that these weights of the nominal fiducial events give.
  [[nodiscard]] VariationResult weighted(const Experiment& experiment,
                                         std::span<const double> weights,
                                         double luminosity = 1) const;
  /// Returns the result of `weighted`, with the weights of the unfolded events too.
  [[nodiscard]] VariationResult published(const Experiment& experiment,
                                          std::span<const double> weights,
                                          double luminosity = 1) const;

  [[nodiscard]] const SampleTruth& truth() const { return *experiment_.simulated_truth.events; }
  [[nodiscard]] Bases bases() const { return {binning_.basis(), summaries_.value().basis()}; }
  [[nodiscard]] MeasuredSamples samples_of(const VariationSpec& variation) const;
  [[nodiscard]] FitOptions fit_options() const;
  [[nodiscard]] BinValues in_picobarns(BinValues yields) const;
  /// Returns the observed events' truth in pb, or nothing where it is not known.
  [[nodiscard]] BinValues known_truth(const Experiment& experiment) const;

  XsecInput input_;
  XsecSettings options_;
  Coordinates coordinates_;
  TruthBinning binning_;
  std::optional<Summaries> summaries_;
  Experiment experiment_;
  std::vector<Profiled> profiled_;
  std::unique_ptr<const ReweightingMethod> method_;
  const FitMethod* fit_ = nullptr;  ///< The method, unless that is OmniFold.
  std::optional<Unfolder> unfolder_;
  mutable std::optional<SumMatcher> matcher_;  ///< Made when a variation first has other events.
};

}  // namespace unsmear

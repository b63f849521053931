#pragma once

#include <functional>
#include <optional>

#include "unsmear/xsec/chain.hpp"
#include "unsmear/xsec/trials.hpp"

namespace unsmear {

struct StudyInput {
  CrossSectionSpec spec;
  Analysis analysis;
  Side truth_side;
  Side reco_side;
  MeasuredSamples samples;
  // What is not given is trained.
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
};

/// A measurement of cross sections: its nominal result, and any of its trials.
class Study {
 public:
  /// Checks the input, trains and runs the nominal chain.
  Study(StudyInput input, StudyOptions options);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  [[nodiscard]] const Unfolder& unfolder() const { return *unfolder_; }
  [[nodiscard]] const MeasuredSamples& samples() const { return input_.samples; }

  /// Without uncertainties. Warns of what bears on it.
  [[nodiscard]] CrossSections nominal() const;

  [[nodiscard]] TrialResult run(const Trial& trial) const;

 private:
  [[nodiscard]] FitOptions fit_options(std::uint64_t seed, const Monitor& monitor) const;
  /// Networks for these weights of the selected and the fiducial simulated events.
  [[nodiscard]] Unfolder train(std::optional<Model> flow, std::optional<Corrections> corrections,
                               const std::vector<double>& weights,
                               std::span<const double> generated_weights,
                               const FitOptions& options) const;
  [[nodiscard]] Experiment retrained(const Trial& trial, std::optional<Model> flow,
                                     const Experiment& weighted) const;
  [[nodiscard]] TrialResult replica(const Trial& trial) const;
  [[nodiscard]] TrialResult varied(const MeasuredSamples& samples, double luminosity) const;
  [[nodiscard]] Experiment distorted(Random random) const;
  [[nodiscard]] Experiment stressed(std::size_t index) const;
  [[nodiscard]] std::vector<double> stress_weights(const NamedExpression& stress) const;
  [[nodiscard]] TrialResult result_of(const Experiment& experiment, const ChainResult& chain) const;
  enum class Start { cold, nominal };
  [[nodiscard]] TrialResult solve(const Experiment& experiment, Start start, bool is_precise) const;
  [[nodiscard]] BinValues in_picobarns(BinValues yields) const;
  [[nodiscard]] Random random_of(const Trial& trial) const;

  StudyInput input_;
  StudyOptions options_;
  Monitor quiet_;  ///< For trials: it only cancels.
  Coordinates coordinates_;
  Frame frame_;
  SampleTruth truth_;
  std::optional<Unfolder> unfolder_;
  Experiment experiment_;
  ChainResult chain_;
};

}  // namespace unsmear

#pragma once

#include <map>
#include <optional>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/monitor.hpp"
#include "unsmear/event/output_columns.hpp"
#include "unsmear/runtime/model.hpp"
#include "unsmear/xsec/card/cross_section.hpp"
#include "unsmear/xsec/commands/sample_weights.hpp"
#include "unsmear/xsec/event_sample.hpp"

namespace unsmear {

/// Returns the analysis as it reads this sample's files.
Analysis analysis_for(const Analysis& shared, const SampleSpec& spec);

/// Reads the samples of a cross section: selected events, misses, and normalised weights.
class SampleReader {
 public:
  /// The first sample read must be the simulation. Events get the schemas of the `model`, or
  /// without one those that the simulation needs.
  SampleReader(Analysis analysis, double luminosity, const std::optional<Model>& model);

  /// Throws an InputError that names the sample. The first sample of each name is the nominal one,
  /// whose events a later one shares if they are the same. A prediction has only a truth.
  EventSample read(const SampleSpec& spec, const Monitor& monitor);

  /// Returns whether the spec differs from the nominal one of its name in no more than weights.
  [[nodiscard]] bool has_nominal_events(const SampleSpec& spec) const;
  /// Reads such samples of one name. Only the weights' columns are read, in one pass.
  [[nodiscard]] std::vector<EventSample> reweighted(std::vector<Weighting> weightings,
                                                    const Monitor& monitor) const;
  /// These two describe the nominal sample of this name.
  [[nodiscard]] const Dataset& nominal_events(const std::string& name) const;
  [[nodiscard]] std::size_t nominal_rows(const std::string& name) const;

  [[nodiscard]] const EventSchema& truth_schema() const { return *truth_; }

  /// Returns the truth's columns as the simulation's files hold them.
  [[nodiscard]] const std::vector<OutputColumn>& output_columns() const { return outputs_; }
  [[nodiscard]] Unit data_unit() const { return data_unit_; }

 private:
  struct Selection;

  void check_weighting(const SampleSpec& spec, const Selection& selection) const;
  EventSample read_unnamed(SampleSpec spec, const Monitor& monitor);

  Analysis analysis_;
  double luminosity_;
  std::optional<EventSchema> truth_, reco_;
  std::vector<OutputColumn> outputs_;
  std::optional<double> reco_pt_, truth_pt_;  ///< Typical of the first sample.
  std::map<std::string, std::shared_ptr<const Selection>> nominal_;
  Unit data_unit_ = Unit::gev;
};

/// Adds a sample's events and weights.
void add_to(Fingerprint& fingerprint, const EventSample& sample);

/// The samples of the systematic variations. Those that change only weights share the nominal
/// events, and are read together. They stay in memory as far as there is room, and the others are
/// read again when they are asked for.
class VariedSamples {
 public:
  /// Reads all of them, so that a fault shows at once, and adds them to the fingerprint. `reader`
  /// has read the nominal samples.
  VariedSamples(SampleReader reader, std::span<const VariationSpec> variations,
                Fingerprint& fingerprint, const Monitor& monitor);

  std::vector<EventSample> operator()(const VariationSpec& variation) const;

 private:
  /// Returns the samples of each of the variations.
  [[nodiscard]] std::vector<std::vector<EventSample>> read(
      std::span<const VariationSpec> variations, const Monitor& monitor) const;
  /// Returns how many of the first variations fit into memory at once.
  [[nodiscard]] std::size_t group_size(std::span<const VariationSpec> variations) const;

  SampleReader reader_;
  Monitor quiet_;
  std::map<std::string, std::vector<EventSample>> kept_;
};

}  // namespace unsmear

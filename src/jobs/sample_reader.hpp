#pragma once

#include <map>
#include <optional>

#include "unsmear/base/monitor.hpp"
#include "unsmear/events/output_columns.hpp"
#include "unsmear/spec/cross_section.hpp"
#include "unsmear/xsec/event_sample.hpp"

namespace unsmear {

/// Reads the samples of a cross section: selected events, misses, and normalised weights.
class SampleReader {
 public:
  /// The first sample read must be the simulation. Without `sides`, truth and reco are laid out as
  /// it needs them.
  SampleReader(Analysis analysis, double luminosity, std::optional<std::pair<Side, Side>> sides);

  /// Throws an InputError that names the sample.
  EventSample read(const SampleSpec& spec, const Monitor& monitor);

  [[nodiscard]] const Side& truth_side() const { return *truth_; }
  [[nodiscard]] const Side& reco_side() const { return *reco_; }
  /// As the simulation's files hold the truth.
  [[nodiscard]] const std::vector<OutputColumn>& output_columns() const { return outputs_; }
  [[nodiscard]] Unit data_unit() const { return data_unit_; }

 private:
  EventSample read_unnamed(const SampleSpec& spec, const Monitor& monitor);
  void check_unit_against_simulation(std::optional<double> pt);

  Analysis analysis_;
  double luminosity_;
  std::optional<Side> truth_, reco_;
  std::vector<OutputColumn> outputs_;
  std::optional<double> reco_pt_;  ///< Typical of the first sample.
  Unit data_unit_ = Unit::gev;
};

/// The samples of the systematic variations. They stay in memory as far as there is room, and the
/// others are read again when they are asked for. One that changes only weights takes little room.
class Variations {
 public:
  /// `reader` has read the `nominal` samples.
  Variations(SampleReader reader, const MeasuredSamples& nominal, const Monitor& monitor);

  /// Reads it for the first time, which alone gives warnings.
  std::vector<EventSample> add(const VariationSpec& variation, const Monitor& monitor);

  std::vector<EventSample> operator()(const VariationSpec& variation) const;

 private:
  [[nodiscard]] std::vector<EventSample> read(const VariationSpec& variation,
                                              const Monitor& monitor) const;

  SampleReader reader_;
  Monitor quiet_;
  std::map<std::string, std::shared_ptr<const SampleEvents>> nominal_;
  std::map<std::string, std::vector<EventSample>> kept_;
  std::size_t room_ = 1 << 25;  ///< For so many more numbers.
};

}  // namespace unsmear

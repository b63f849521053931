#pragma once

#include <optional>

#include "unsmear/base/monitor.hpp"
#include "unsmear/events/output_columns.hpp"
#include "unsmear/spec/cross_section.hpp"
#include "unsmear/xsec/event_sample.hpp"

namespace unsmear {

/// Reads the samples of a cross section: selected events, misses, and normalised weights.
class SampleReader {
 public:
  /// Without `sides`, truth and reco are laid out as the first sample read needs them, which must
  /// be the simulation.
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

  Analysis analysis_;
  double luminosity_;
  std::optional<Side> truth_, reco_;
  std::vector<OutputColumn> outputs_;
  Unit data_unit_ = Unit::gev;
};

}  // namespace unsmear

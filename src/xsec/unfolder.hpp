#pragma once

#include <memory>

#include "unsmear/unfold/sampling.hpp"
#include "unsmear/xsec/corrections.hpp"
#include "unsmear/xsec/summaries.hpp"

namespace unsmear {

/// All that the networks say of selected events. No weight enters it, so replicas share it.
struct UnfoldedEvents {
  std::shared_ptr<const SampleEvents> events;
  std::vector<Places> summaries;
  std::vector<float> conditions;
  Cells reco_cells;
  TruthEvents samples;             ///< The same number for each event.
  std::vector<float> corrections;  ///< For each sample: purity / efficiency, or 0 unless fiducial.
  FlagCounts flags;
};

/// One set of trained networks at work.
class Unfolder {
 public:
  /// The frame must outlive this.
  Unfolder(const Frame& frame, Model flow, Corrections corrections, const MeasuredSamples& samples,
           const Draw& draw, Monitor monitor);

  [[nodiscard]] const Model& flow() const { return flow_; }
  [[nodiscard]] const Corrections& corrections() const { return corrections_; }
  [[nodiscard]] Indices summary_sizes() const { return summaries_.sizes(); }

  [[nodiscard]] std::shared_ptr<const UnfoldedEvents> operator()(
      const std::shared_ptr<const SampleEvents>& events) const;

  /// The samples of some events as truth rows. They depend on an event's key, and not on its place.
  [[nodiscard]] std::vector<double> draw(const SampleEvents& events, std::size_t first,
                                         std::span<std::uint8_t> flags) const;

 private:
  const Frame& frame_;
  Model flow_;
  Corrections corrections_;
  Summaries summaries_;
  Draw draw_;
  Monitor monitor_;
};

}  // namespace unsmear

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/spec/cross_section.hpp"
#include "unsmear/validate/cross_sections.hpp"
#include "unsmear/xsec/binning.hpp"
#include "unsmear/xsec/event_sample.hpp"
#include "unsmear/xsec/reweighting.hpp"

namespace unsmear {

/// True events or posterior samples, as a measurement sees them.
struct TruthEvents {
  TermPlaces places;
  Cells cells;
  std::vector<std::uint8_t> is_fiducial;

  void append(const TruthEvents& more);
};

/// The truth of a simulated sample.
struct SampleTruth {
  TruthEvents matched;    ///< Of each selected event.
  TruthEvents generated;  ///< The fiducial events, selected or not.
  Indices rows;           ///< Of those, among all true events.
  std::vector<std::uint64_t> keys;

  /// Of `generated`, from those of all true events.
  [[nodiscard]] std::vector<double> pick(std::span<const double> values) const;
};

/// What is measured, and how the simulation may be reweighted. All replicas and variations share
/// it.
class Frame {
 public:
  Frame(const CrossSectionSpec& spec, const Analysis& analysis, const Coordinates& coordinates,
        const EventSample& simulation);

  [[nodiscard]] const Variables& variables() const { return variables_; }
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] const Binning& binning() const { return binning_; }
  [[nodiscard]] const std::vector<CrossSections::Observable>& observables() const {
    return binning_.observables();
  }
  [[nodiscard]] std::size_t measured() const { return binning_.spectra(); }
  /// Of `BinValues`.
  [[nodiscard]] std::size_t size() const { return binning_.size(); }

  /// `values` starts with the binning's variables.
  [[nodiscard]] Cells cells(const Table& values) const { return binning_.cells(values); }
  [[nodiscard]] TruthEvents describe(std::span<const double> truth_rows) const;
  [[nodiscard]] SampleTruth describe(const SampleEvents& events) const;

  /// The weights of the fiducial events.
  [[nodiscard]] BinValues histogram(const TruthEvents& events,
                                    std::span<const double> weights) const;

  /// Throws InputError where the simulation cannot tell the efficiency of a bin, or has no misses
  /// although it is not known to be complete.
  void check(const SampleTruth& truth, const EventSample& simulation, bool is_complete) const;

 private:
  std::size_t width_;
  Variables variables_;
  Terms terms_;
  Binning binning_;
};

}  // namespace unsmear

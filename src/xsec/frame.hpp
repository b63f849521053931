#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/spec/cross_section.hpp"
#include "unsmear/validate/cross_sections.hpp"
#include "unsmear/xsec/binning.hpp"
#include "unsmear/xsec/event_sample.hpp"
#include "unsmear/xsec/fit_bins.hpp"

namespace unsmear {

/// True events or posterior samples, as a measurement sees them.
struct TruthEvents {
  PlacedEvents placed;
  Cells cells;  ///< Of the published bins.
  std::vector<std::uint8_t> is_fiducial;

  void append(const TruthEvents& more);
};

/// The truth of a simulated sample.
struct SampleTruth {
  TruthEvents matched;    ///< Of each selected event.
  TruthEvents generated;  ///< The fiducial events, selected or not.
  Indices rows;           ///< Of those, among all true events.
  std::vector<std::uint64_t> keys;
  std::size_t size = 0;  ///< Of `BinValues`.

  /// Of `generated`, from those of all true events.
  [[nodiscard]] std::vector<double> pick(std::span<const double> values) const;
};

/// What is measured, and how the simulation may be reweighted. All replicas and variations share
/// it.
class Frame {
 public:
  Frame(const CrossSectionSpec& spec, const Analysis& analysis, const Coordinates& coordinates,
        const EventSample& simulation);

  /// Gives the basis terms for these peaks of the data. Events must be described anew after that.
  void allow_for(std::span<const Peak> excesses, const EventSample& simulation);

  [[nodiscard]] const Variables& variables() const { return variables_; }
  [[nodiscard]] const Basis& basis() const { return basis_; }
  [[nodiscard]] const Binning& binning() const { return binning_; }
  [[nodiscard]] const FitBins& fit_bins() const { return fit_bins_.value(); }
  [[nodiscard]] const std::vector<CrossSections::Observable>& observables() const {
    return binning_.observables();
  }
  [[nodiscard]] std::size_t measured() const { return binning_.spectra(); }
  /// Of `BinValues`.
  [[nodiscard]] std::size_t size() const { return binning_.size(); }

  /// The variables of each selected event's truth.
  [[nodiscard]] Variables::Values matched_values(const SampleEvents& events) const;
  /// These of the true events' rows.
  [[nodiscard]] std::vector<double> rows_of(const SampleEvents& events,
                                            std::span<const std::size_t> chosen) const;

  [[nodiscard]] TruthEvents describe(const Variables::Values& values) const;
  [[nodiscard]] SampleTruth describe(const SampleEvents& events) const;

  /// The weights of the fiducial events.
  [[nodiscard]] BinValues histogram(const TruthEvents& events,
                                    std::span<const double> weights) const;

  /// A row for each event, with about the normal score of each variable that is not constant,
  /// up to the angles. Stored corrections take these, so they must stay as they are.
  [[nodiscard]] std::vector<float> network_inputs(const Table& values) const;
  [[nodiscard]] std::size_t network_width() const { return network_knots_.size(); }

  /// Throws InputError where the simulation cannot tell the efficiency of a bin, or has no misses
  /// although it is not known to be complete.
  void check(const SampleTruth& truth, const EventSample& simulation, bool is_complete) const;

 private:
  [[nodiscard]] Basis take_in(const CrossSectionSpec& spec, const EventSample& simulation);
  [[nodiscard]] Basis basis_for(const Variables::Values& truth, std::span<const double> weights,
                                std::span<const Peak> excesses = {}) const;

  std::size_t width_;
  Variables variables_;
  Binning binning_;
  std::optional<FitBins> fit_bins_;
  std::vector<std::pair<std::size_t, Knots>> network_knots_;
  Basis basis_;
};

}  // namespace unsmear

#pragma once

#include <cstdint>
#include <span>
#include <vector>
#include "unsmear/xsec/binning.hpp"
#include "unsmear/xsec/event_sample.hpp"
#include "unsmear/xsec/fit_bins.hpp"

namespace unsmear {

/// True events or posterior samples, as a measurement sees them.
struct TruthEvents {
  PlacedEvents placed;
  BinIndices bin_indices;  ///< They refer to the published bins.
  std::vector<std::uint8_t> is_fiducial;
};

/// The truth of a simulated sample.
struct SampleTruth {
  TruthEvents matched;              ///< The truth of each selected event.
  TruthEvents generated;            ///< The fiducial events, selected or not.
  Indices rows;                     ///< The rows of `generated` among all true events.
  std::vector<std::uint64_t> keys;  ///< The keys of `generated`.
  std::size_t size = 0;             ///< The length of `BinValues`.

  /// Picks the values of the `generated` events from those of all true events.
  [[nodiscard]] std::vector<double> pick(std::span<const double> values) const;
};

/// The published bins with the truth variables that fill them, and the basis in which the
/// simulation may be reweighted. All replicas and variations share one.
class TruthBinning : public Binning {
 public:
  TruthBinning(const CrossSectionSpec& spec, const Analysis& analysis,
               const Coordinates& coordinates, const EventSample& simulation);

  /// Gives the basis terms for these peaks of the data. Events must be described anew after that.
  void allow_for(std::span<const Peak> excesses, const EventSample& simulation);

  [[nodiscard]] const Variables& variables() const { return variables_; }
  [[nodiscard]] const Basis& basis() const { return basis_.value(); }
  [[nodiscard]] const FitBins& fit_bins() const { return fit_bins_.value(); }

  /// Returns the variables of each selected event's truth, which are NaN for a fake.
  [[nodiscard]] Variables::Values matched_values(const Dataset& events) const;

  [[nodiscard]] TruthEvents describe(const Variables::Values& values) const;
  [[nodiscard]] SampleTruth describe(const Dataset& events) const;

  using Binning::histogram;
  [[nodiscard]] BinValues histogram(const TruthEvents& events,
                                    std::span<const double> weights) const {
    return histogram(events.bin_indices, events.is_fiducial, weights);
  }

  /// Returns a row for each event, with about the normal score of each variable that is not
  /// constant, up to the angles. Stored corrections take these, so they must stay as they are.
  [[nodiscard]] std::vector<float> network_inputs(const Table& values) const;
  [[nodiscard]] std::size_t network_width() const { return network_knots_.size(); }

  /// Throws InputError where the simulation cannot tell the efficiency of a bin, or has no misses
  /// although it is not known to be complete.
  void check(const SampleTruth& truth, const EventSample& simulation, bool is_complete) const;

 private:
  TruthBinning(const CrossSectionSpec& spec, Variables variables);
  void set_basis(const Variables::Values& truth, std::span<const double> weights,
                 std::span<const Peak> excesses);

  Variables variables_;
  std::optional<FitBins> fit_bins_;
  std::vector<std::pair<std::size_t, Knots>> network_knots_;
  std::optional<Basis> basis_;
};

}  // namespace unsmear

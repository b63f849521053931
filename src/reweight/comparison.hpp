#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/event_sums.hpp"

namespace unsmear {

/// Selected events at reco level.
struct SelectedEvents {
  const PlacedEvents* reco = nullptr;
  std::span<const double> weights;
  std::span<const std::uint64_t> keys;  ///< Rows with one key are one event; see `EventGroups`.

  [[nodiscard]] SelectedEvents with(std::span<const double> others) const {
    return {reco, others, keys};
  }
};

/// What a reweighting is fitted to: data = backgrounds + simulation × w(truth).
struct Comparison {
  std::vector<SelectedEvents> data;
  std::vector<SelectedEvents> backgrounds;
  SelectedEvents simulation;
  const PlacedEvents* truth = nullptr;  ///< The truth of the simulation's selected events.

  /// Returns the data less the backgrounds. Throws InputError unless that is above 0.
  [[nodiscard]] double signal() const;

  /// Calls use(events, sign) for the data, with 1, and then for the backgrounds, with −1.
  template <class Use>
  void for_each_given(const Use& use) const {
    for (const auto& events : data) use(events, 1.0);
    for (const auto& events : backgrounds) use(events, -1.0);
  }
};

/// Throws InputError unless the data exceed the background.
void require_signal(double observed, double background);

/// The two bases of a fit, which must outlive it.
struct Bases {
  const Basis& truth;
  const Basis& reco;
};

/// Returns the `weights` of selected events times their `factors`. Fakes, which have no truth, take
/// the mean factor of the others, so that the simulation keeps its purity.
std::vector<double> at_same_purity(const Basis& truth, const PlacedEvents& events,
                                   std::span<const double> weights, std::vector<double> factors);

/// Returns the simulation's weights times w(truth), at the same purity.
std::vector<double> reweighted(const Basis& truth, const Comparison& comparison,
                               std::span<const double> coefficients);

/// Returns r, the reco functions' sums over the data less the backgrounds and the simulation, which
/// has the weights `simulated`, or is left out without any. The events are split by their keys into
/// `parts`, each of which has a row.
DenseMatrix residuals(const Basis& reco, const Comparison& comparison,
                      std::span<const double> simulated, std::size_t parts = 1);

/// Returns Σ s sᵀ over a sample's events, where s is an event's part in r. That of all samples is
/// C, the covariance of r.
DenseMatrix covariance_of(const Basis& reco, const SelectedEvents& events);

/// What the data and the backgrounds give, whatever the simulation's weights.
struct Signal {
  Signal(const Basis& reco, const Comparison& comparison);

  /// Returns C, where the simulation has the weights `simulated`.
  [[nodiscard]] DenseMatrix covariance_with(const Basis& reco, const Comparison& comparison,
                                            std::span<const double> simulated) const;
  /// Returns the variance that each sum has beside the `whole` C. One that the data have not filled
  /// is still uncertain, by an event of the weight that they have there. Of the data and the
  /// `predicted` sum, the lower shows too small a variance of its own, and gains up to what it
  /// would have if it were the higher.
  [[nodiscard]] std::vector<double> floors(std::span<const double> predicted,
                                           const DenseMatrix& whole) const;

  std::vector<double> sums;
  DenseMatrix covariance;
  /// For each sum that counts events, the mean size of the data's weights. It is 0 for other sums.
  std::vector<double> event_weights;
  std::vector<double> squares;  ///< The data's mean w² for those sums, and nearly 0 for others.
};

/// Returns C with its `Signal::floors`, made regular.
DenseMatrix regular_covariance(DenseMatrix covariance, std::span<const double> floors);

}  // namespace unsmear

#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/event_sums.hpp"

namespace unsmear {

/// Selected events at reco level.
struct SelectedEvents {
  const PlacedEvents* reco = nullptr;
  std::span<const double> weights;
  std::span<const std::uint64_t> keys;  ///< As for `EventGroups`.

  [[nodiscard]] SelectedEvents with(std::span<const double> others) const {
    return {reco, others, keys};
  }
};

/// What a reweighting is fitted to: data = backgrounds + simulation × w(truth).
struct Comparison {
  std::vector<SelectedEvents> data;
  std::vector<SelectedEvents> backgrounds;
  SelectedEvents simulation;
  const PlacedEvents* truth = nullptr;  ///< Of the simulation's selected events.

  /// The data less the backgrounds. Throws InputError unless that is above 0.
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

/// The simulation's weights times w(truth).
std::vector<double> reweighted(const Basis& truth, const Comparison& comparison,
                               std::span<const double> coefficients);

/// r, the reco functions' sums over the data less the backgrounds and the simulation, which has the
/// weights `simulated`, or is left out without any. The events are dealt by their keys into
/// `parts`, each of which has a row.
DenseMatrix residuals(const Basis& reco, const Comparison& comparison,
                      std::span<const double> simulated, std::size_t parts = 1);

/// Σ s sᵀ over a sample's events, where s is an event's part in r. That of all samples is C, the
/// covariance of r.
DenseMatrix covariance_of(const Basis& reco, const SelectedEvents& events);

/// What the data and the backgrounds give, whatever the simulation's weights.
struct Signal {
  Signal(const Basis& reco, const Comparison& comparison);

  /// C, where the simulation has the weights `simulated`.
  [[nodiscard]] DenseMatrix covariance_with(const Basis& reco, const Comparison& comparison,
                                            std::span<const double> simulated) const;
  /// C with the floors, made regular.
  [[nodiscard]] DenseMatrix regular(DenseMatrix whole) const;

  std::vector<double> sums;
  DenseMatrix covariance;
  /// The variance that each sum has beside C. A sum that the data have not filled is still
  /// uncertain, by one event of the weight that they have there.
  std::vector<double> floors;
};

}  // namespace unsmear

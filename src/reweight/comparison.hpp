#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/event_sums.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {

/// Selected events at reco level.
struct SelectedEvents {
  const PlacedEvents* reco = nullptr;
  std::span<const double> weights;
  std::span<const std::uint64_t> keys;  ///< As for `EventGroups`.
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

/// C, the covariance of r from the finite size of all samples.
DenseMatrix covariance_of(const Basis& reco, const Comparison& comparison,
                          std::span<const double> simulated);

/// Σ sᵀ P s′ over the events of all samples, where s is an event's part in r, and s′ is that in a
/// `varied` comparison. Both have the weights that these coefficients give.
double shared_leverage(const Bases& bases, const Comparison& nominal, const Comparison& varied,
                       std::span<const double> coefficients, const DenseMatrix& projector);

/// How r fluctuates and how it depends on the coefficients, at one point.
///
/// An event enters r, its covariance C and the derivatives J alike. With many sums that favours
/// even weights, and the noise in J passes for knowledge. The terms that take each event's part out
/// again rest on its leverage h = sᵀ P s, where s is its part in r, and P = C⁻¹ − C⁻¹ J Σ Jᵀ C⁻¹
/// weighs what the fit leaves of r.
struct Linearisation {
  /// Without a `projector` P, all leverages are 0.
  Linearisation(const Bases& bases, const Comparison& comparison,
                std::span<const double> coefficients, const DenseMatrix& projector);

  std::vector<double> weights;    ///< Of the reweighted simulation.
  std::vector<double> residuals;  ///< r.
  std::vector<double> shift;      ///< Σ s h / (1 − h), to be added to r.
  DenseMatrix covariance;         ///< C = Σ s sᵀ.
  DenseMatrix derivatives;        ///< J = −∂r / ∂coefficient.
  /// Σ h φ φᵀ of the truth terms φ: the part of Jᵀ C⁻¹ J that is noise. Its first row, Σ h φ, is to
  /// be added to the gradient Jᵀ C⁻¹ r.
  DenseMatrix noise;
};

/// The variance that each sum has beside C. A sum that the data have not filled is still uncertain,
/// by one event of the weight that they have there.
std::vector<double> variance_floors(const Basis& reco, const Comparison& comparison);

/// C with the floors, made regular.
DenseMatrix regular_covariance(DenseMatrix covariance, std::span<const double> floors);

/// How far the data lie from the prediction, in all sums at once.
struct Misfit {
  double chi2 = 0;
  double degrees = 0;  ///< What χ² is on average where the prediction is right.
  /// Where the prediction is off by the share x(reco), χ² is higher by this times the mean of x².
  double events = 0;
  std::vector<Estimate> bins;  ///< Data over prediction, less 1. The error is 0 for an empty bin.
};

/// `residuals` are those of `here`, less any part that nuisances explain. `inverse` is that of its
/// regular covariance.
Misfit misfit_of(const Basis& reco, const Linearisation& here, std::span<const double> residuals,
                 std::span<const double> floors, const DenseMatrix& inverse);

/// Of the simulation with the weights that it has.
Misfit misfit_of(const Bases& bases, const Comparison& comparison);

}  // namespace unsmear

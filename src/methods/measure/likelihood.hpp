#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/measure/integral.hpp"
#include "unsmear/measure/measurement_model.hpp"
#include "unsmear/measure/pseudo_experiments.hpp"
#include "unsmear/measure/scanned_process.hpp"

namespace unsmear {

/// A logarithm as a parabola in the nuisance parameter.
struct Parabola {
  double value = 0, slope = 0, bend = 0;

  [[nodiscard]] double at(double nuisance) const {
    return value + nuisance * (slope + nuisance * bend);
  }
};

/// The curves that are computed for each event, in their order: the nominal one; with a nuisance
/// parameter those at −1 and +1; and those of the sampled networks.
struct Variants {
  bool has_nuisance = false;
  std::size_t networks = 0;

  [[nodiscard]] std::size_t first_network() const { return has_nuisance ? 3 : 1; }
  [[nodiscard]] std::size_t size() const { return first_network() + networks; }

  /// Returns the dependence on the nuisance parameter at one point of `curves`, whose shape is
  /// (variants, `points`). `variant` is the nominal or a sampled network.
  template <class Curves>
  [[nodiscard]] Parabola parabola(const Curves& curves, std::size_t points, std::size_t point,
                                  std::size_t variant) const {
    const auto of = [&](std::size_t v) -> double { return curves[v * points + point]; };
    if (!has_nuisance) return {of(variant)};
    return {of(variant), (of(2) - of(1)) / 2, (of(2) + of(1)) / 2 - of(0)};
  }
};

struct EventLikelihood {
  /// An event without a likelihood has no curves, and always a flag.
  std::uint8_t flags = 0;
  std::size_t points = 0;
  double effective_points = 0;
  double log_background = 0;          ///< log p(reco | background).
  std::vector<float> log_likelihood;  ///< (variants, scan)
  std::vector<float> relative_error;  ///< The nominal curve's Monte Carlo error.

  /// Returns the root mean square of `relative_error` over the scan.
  [[nodiscard]] double typical_error() const {
    return std::sqrt(std::max(1 / effective_points - 1 / static_cast<double>(points), 0.0));
  }
};

/// p(reco | θ) = ∫ dσ(partons | θ) ε(partons) p(reco | partons) / σ_fid(θ), with σ_fid = ∫ dσ ε, in
/// the measure Π d³p / 2|p| over the reco objects [GeV]. It is safe to call from many threads.
class Likelihood {
 public:
  /// Integrates σ_fid, on all threads. The model and the process must outlive this. Throws
  /// InputError where the process does not fit the model.
  Likelihood(const MeasurementModel& model, const HardProcess& process, const FitSpec& settings,
             std::uint64_t seed, const Monitor& monitor);

  [[nodiscard]] const Scan& scan() const { return scan_; }
  [[nodiscard]] const Variants& variants() const { return variants_; }
  /// Returns log σ_fid [fb], as (variants, scan).
  [[nodiscard]] const std::vector<double>& log_fiducial() const { return log_fiducial_; }
  /// Returns a likelihood that depends only on the reco row, the seed and the event's number.
  [[nodiscard]] EventLikelihood of(const double* reco_row, std::uint64_t event) const;

  /// Returns the likelihoods of events whose keys are their numbers. It uses all threads.
  [[nodiscard]] std::vector<EventLikelihood> of(const EventTable& events) const;

  /// Returns log dσ / σ_fid of known parton events, as (events, scan).
  [[nodiscard]] std::vector<double> parton_level(std::span<const double> truth_rows) const;

  /// Returns accepted parton events, whose reco-level curves are their parton-level ones.
  [[nodiscard]] EventPool parton_pool() const;

 private:
  struct Variant {
    Acceptance acceptance;
    Transfer transfer;
    double nuisance;
  };

  /// Returns log ε(partons), plus the log of the transfer unless `reco` is null.
  [[nodiscard]] std::vector<double> log_response(const Variant& variant,
                                                 std::span<const double> truth_rows,
                                                 const RecoEvent* reco) const;
  /// Returns the integrand over the density, as (count, scan). `differential` is dσ at the points.
  /// Unphysical draws come last.
  [[nodiscard]] std::vector<double> weights(const Variant& variant, const Mixture::Points& points,
                                            std::vector<double> differential, std::size_t count,
                                            const RecoEvent* reco, double* log_unit) const;
  void integrate_fiducial(const Monitor& monitor);
  [[nodiscard]] double log_training_density(const EventLikelihood& event) const;
  void add_variants(const RecoEvent& reco, std::span<const double> truth_rows,
                    std::span<const double> weights, EventLikelihood& result) const;

  const MeasurementModel& model_;
  FitSpec settings_;
  Random random_;
  Scan scan_;
  Assignments assignments_;
  Mixture broad_;
  ScannedProcess process_;
  Variants variants_;
  std::vector<Variant> all_variants_;
  std::vector<double> log_fiducial_;
};

}  // namespace unsmear

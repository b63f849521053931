#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/mem/integral.hpp"
#include "unsmear/mem/measurement_model.hpp"
#include "unsmear/mem/pseudo_experiments.hpp"
#include "unsmear/mem/scanned_process.hpp"

namespace unsmear {

/// The nuisance parameter is profiled within ± this, over which training draws it.
inline constexpr double nuisance_limit = 2;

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

  /// At one point of `curves`, which are (variants, `points`), for the nominal or a sampled
  /// network.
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
  std::vector<float> relative_error;  ///< Of the nominal curve; Monte Carlo only.

  /// The root mean square of `relative_error` over the scan.
  [[nodiscard]] double typical_error() const {
    return std::sqrt(std::max(1 / effective_points - 1 / static_cast<double>(points), 0.0));
  }
};

/// p(reco | θ) = ∫ dσ(hard | θ) ε(hard) p(reco | hard) / σ_fid(θ), with σ_fid = ∫ dσ ε, in the
/// measure Π d³p / 2|p| over the reco objects [GeV]. It is safe to call from many threads.
class Likelihood {
 public:
  /// Integrates σ_fid, on all threads. The model and the process must outlive this. Throws
  /// InputError where the process does not fit the model.
  Likelihood(const MeasurementModel& model, const HardProcess& process, const FitSpec& settings,
             std::uint64_t seed, const Monitor& monitor);

  [[nodiscard]] const Scan& scan() const { return scan_; }
  [[nodiscard]] const Variants& variants() const { return variants_; }
  /// log σ_fid [fb], as (variants, scan).
  [[nodiscard]] const std::vector<double>& log_fiducial() const { return log_fiducial_; }
  /// It depends on the reco row, the seed and the event's number, and on nothing else.
  [[nodiscard]] EventLikelihood of(const double* reco_row, std::uint64_t event) const;

  /// Of several events, on all threads.
  [[nodiscard]] std::vector<EventLikelihood> of(std::span<const double> reco_rows,
                                                std::span<const std::size_t> events) const;

  /// log dσ / σ_fid of known hard events, as (events, scan).
  [[nodiscard]] std::vector<double> hard_level(std::span<const double> truth_rows) const;

  /// Accepted hard events, whose reco-level curves are their hard-level ones.
  [[nodiscard]] EventPool hard_pool() const;

 private:
  struct Variant {
    Acceptance acceptance;
    Transfer transfer;
    double nuisance;
  };

  /// ε(hard), times the transfer unless `reco` is null.
  [[nodiscard]] std::vector<double> log_response(const Variant& variant,
                                                 std::span<const double> truth_rows,
                                                 const Observed* reco) const;
  /// The integrand over the density, as (count, scan). `differential` is the process's
  /// at the points. Unphysical draws come last.
  [[nodiscard]] std::vector<double> weights(const Variant& variant, const Mixture::Points& points,
                                            std::vector<double> differential, std::size_t count,
                                            const Observed* reco, double* log_unit) const;
  void integrate_fiducial(const Monitor& monitor);
  [[nodiscard]] double log_training_density(const EventLikelihood& event) const;
  void add_variants(const Observed& reco, std::span<const double> truth_rows,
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

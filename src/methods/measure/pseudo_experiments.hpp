#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/measure/checks/measurement_validation.hpp"
#include "unsmear/measure/scan.hpp"

namespace unsmear {

/// Simulated events whose likelihoods are known at both levels. Reweighted by the matrix element,
/// they stand for any point of the scan.
class EventPool {
 public:
  explicit EventPool(const Scan& scan) : scan_(scan), shares_(scan.size()) {}

  /// Both curves are log p(event | θ) over the scan.
  void add(std::span<const float> reco, std::span<const double> parton,
           std::span<const double> true_parameters, double weight);
  /// Adds an event that is seen exactly, so that both its curves are `parton`.
  void add_parton(std::span<const double> parton, std::span<const double> true_parameters,
                  double weight);

  [[nodiscard]] const Scan& scan() const { return scan_; }
  [[nodiscard]] std::size_t size() const { return weights_.size(); }
  [[nodiscard]] std::span<const float> reco(std::size_t event) const { return row(reco_, event); }
  [[nodiscard]] std::span<const float> parton(std::size_t event) const {
    return row(parton_, event);
  }
  /// Returns whether both curves are the same in every event.
  [[nodiscard]] bool is_seen_exactly() const { return is_seen_exactly_; }
  /// Returns for each event the point of the scan nearest to where it was simulated.
  [[nodiscard]] const Indices& true_points() const { return true_points_; }

  /// Returns the events' weights at a point: p(partons | θ) over the mixture from which the pool
  /// was drawn.
  [[nodiscard]] std::vector<double> weights_at(std::size_t point) const;

 private:
  [[nodiscard]] std::span<const float> row(const std::vector<float>& rows,
                                           std::size_t event) const {
    return std::span(rows).subspan(event * scan_.size(), scan_.size());
  }

  const Scan& scan_;
  std::vector<float> reco_, parton_;
  std::vector<double> weights_, shares_;
  Indices true_points_;
  bool is_seen_exactly_ = true;
};

/// Returns for each parameter the −log L that so many events at a point are expected to give.
std::vector<Profile> expected_profiles(const EventPool& pool, std::span<const double> weights,
                                       std::size_t events, bool parton_level = false);

/// Returns one ensemble for each parameter, without the sampled networks.
std::vector<Ensemble> run_pseudo_experiments(const EventPool& pool, std::size_t point,
                                             std::size_t events, std::size_t experiments,
                                             Random random);

/// Adds to the error of a point's coverages what the pool's finite size leaves uncertain.
void add_pool_error(std::span<Ensemble> ensembles, const EventPool& pool, std::size_t point,
                    Random random);

/// Replaces the bias of a point's ensembles by their shift from the parton-level fit, plus that
/// fit's bias in a larger pool. That needs no integrals, and holds most of the uncertainty.
void refine_bias(std::span<Ensemble> ensembles, const EventPool& parton_pool, std::size_t point);

/// A calibration needs so many times the data's events. The pool's own fluctuation then acts as a
/// bias of 1 / √5 standard deviations at most.
inline constexpr std::size_t min_pool = 5;

/// Applies Neyman's construction to a scan of one parameter: a value is in an interval if the
/// data's −log L, at that value plus its bias, is below the level that pseudo-experiments find
/// there. Throws InputError where the pool is too small near the intervals.
BestFit calibrate(const Profile& data, std::size_t events, const EventPool& pool, Random random,
                  const Monitor& monitor = {});

/// Wilks' levels cover too seldom where two minima are nearly degenerate. These intervals take the
/// levels of pseudo-experiments wherever those are higher. The pool is of parton events, and each
/// pseudo-experiment has only as many as give the data's width.
BestFit widen_to_cover(const Profile& data, double events, const EventPool& pool, Random random,
                       const Monitor& monitor = {});

}  // namespace unsmear

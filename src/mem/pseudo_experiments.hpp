#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/mem/scan.hpp"
#include "unsmear/validate/measurement_validation.hpp"

namespace unsmear {

/// Simulated events whose likelihoods are known at both levels. Reweighted by the matrix element,
/// they stand for any point of the scan.
class EventPool {
 public:
  explicit EventPool(const Scan& scan) : scan_(scan), shares_(scan.size()) {}

  /// Both curves are log p(event | θ) over the scan.
  void add(std::span<const float> reco, std::span<const double> hard,
           std::span<const double> true_parameters, double weight);
  /// An event that is seen exactly, so that both its curves are `hard`.
  void add_hard(std::span<const double> hard, std::span<const double> true_parameters,
                double weight);

  [[nodiscard]] const Scan& scan() const { return scan_; }
  [[nodiscard]] std::size_t size() const { return weights_.size(); }
  [[nodiscard]] std::span<const float> reco(std::size_t event) const { return row(reco_, event); }
  [[nodiscard]] std::span<const float> hard(std::size_t event) const { return row(hard_, event); }
  /// Whether both curves are the same in every event.
  [[nodiscard]] bool is_seen_exactly() const { return is_seen_exactly_; }
  /// For each event, the point of the scan nearest to where it was simulated.
  [[nodiscard]] const Indices& true_points() const { return true_points_; }

  /// The events' weights at a point: p(hard | θ) over the mixture from which the pool was drawn.
  [[nodiscard]] std::vector<double> weights_at(std::size_t point) const;

 private:
  [[nodiscard]] std::span<const float> row(const std::vector<float>& rows,
                                           std::size_t event) const {
    return std::span(rows).subspan(event * scan_.size(), scan_.size());
  }

  const Scan& scan_;
  std::vector<float> reco_, hard_;
  std::vector<double> weights_, shares_;
  Indices true_points_;
  bool is_seen_exactly_ = true;
};

/// For each parameter, the −log L that so many events at a point are expected to give.
std::vector<Profile> expected_profiles(const EventPool& pool, std::span<const double> weights,
                                       std::size_t events, bool hard_level = false);

/// One ensemble for each parameter, without the sampled networks.
std::vector<Ensemble> run_pseudo_experiments(const EventPool& pool, std::size_t point,
                                             std::size_t events, std::size_t trials, Random random);

/// Adds to the error of a point's coverages what the pool's finite size leaves uncertain.
void add_pool_error(std::span<Ensemble> ensembles, const EventPool& pool, std::size_t point,
                    Random random);

/// Replaces the bias of a point's ensembles by their shift from the hard-level fit, plus that fit's
/// bias in a larger pool. That needs no integrals, and holds most of the uncertainty.
void refine_bias(std::span<Ensemble> ensembles, const EventPool& hard_pool, std::size_t point);

/// A calibration needs so many times the data's events. The pool's own fluctuation then acts as a
/// bias of 1 / √5 standard deviations at most.
inline constexpr std::size_t least_pool = 5;

struct CalibratedFit {
  double best = 0;
  std::vector<Interval> at_68, at_95;
};

/// Neyman's construction for a scan of one parameter: a value is in an interval if the data's −log
/// L, at that value plus its bias, is below the level that pseudo-experiments find there. Throws
/// InputError where the pool is too small near the intervals.
CalibratedFit calibrate(const Profile& data, std::size_t events, const EventPool& pool,
                        Random random, const Monitor& monitor = {});

/// Wilks' levels cover too seldom where two minima are nearly degenerate. These intervals take the
/// levels of pseudo-experiments wherever those are higher. The pool is of hard events, and each
/// pseudo-experiment has only as many as give the data's width.
CalibratedFit widen_to_cover(const Profile& data, double events, const EventPool& pool,
                             Random random, const Monitor& monitor = {});

}  // namespace unsmear

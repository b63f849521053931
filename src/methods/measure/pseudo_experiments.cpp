#include "unsmear/measure/pseudo_experiments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

void subtract(std::span<const float> curve, double times, std::vector<double>& sum) {
  for (std::size_t j = 0; j < sum.size(); ++j) sum[j] -= times * curve[j];
}

/// Where the matrix element vanishes, the curve stays finite for the interpolation.
std::vector<float> floored(std::span<const double> parton) {
  const double floor = std::ranges::max(parton) - 30;
  std::vector<float> curve(parton.size());
  std::ranges::transform(parton, curve.begin(),
                         [&](double value) { return static_cast<float>(std::max(value, floor)); });
  return curve;
}

double share_below(std::span<const double> values, double level) {
  return static_cast<double>(std::ranges::count_if(values, [&](double v) { return v < level; })) /
         static_cast<double>(values.size());
}

/// Returns half the distance between the 16% and 84% quantiles.
double scatter(const std::vector<double>& values) {
  return (quantile(values, 0.84) - quantile(values, 0.16)) / 2;
}

std::optional<double> wrong_sign(const Profile& profile, double truth, std::vector<double> best) {
  const auto& range = profile.parameter.range;
  if (range[0] * range[1] >= 0 || profile.difference(truth, -truth) == 0) return std::nullopt;
  for (double& value : best) value *= truth;
  return share_below(best, 0);
}

/// Draws events of a pool in proportion to their weights. Unlike those of `resample`, the draws are
/// independent, as the events of an experiment are.
class EventDraw {
 public:
  explicit EventDraw(std::span<const double> weights) : cumulative_(weights.size()) {
    std::partial_sum(weights.begin(), weights.end(), cumulative_.begin());
  }

  std::size_t operator()(Random& random) const {
    return std::ranges::lower_bound(cumulative_, random.uniform() * cumulative_.back()) -
           cumulative_.begin();
  }

 private:
  std::vector<double> cumulative_;
};

/// Returns what the pool's finite size leaves uncertain of a coverage. That depends on r, the
/// variance of the events' scores along parameter `d` over their mean curvature, and changes by
/// φ(1) δ log r. There is none where the likelihood is so flat at the point that r is too uncertain
/// for that expansion.
std::optional<double> coverage_error(const EventPool& pool, std::span<const double> weights,
                                     std::size_t point, std::size_t d) {
  const auto& parameters = pool.scan().parameters();
  std::size_t stride = 1;
  for (const auto& later : std::span(parameters).subspan(d + 1)) stride *= later.points.value();
  const std::size_t points = parameters[d].points.value(), place = point / stride % points;
  const std::size_t middle =
      point - place * stride + std::clamp<std::size_t>(place, 1, points - 2) * stride;
  std::vector<double> scores(pool.size()), curvatures(pool.size()), terms(pool.size());
  for (std::size_t e = 0; e < pool.size(); ++e) {
    const double low = pool.reco(e)[middle - stride], high = pool.reco(e)[middle + stride];
    scores[e] = high - low;
    curvatures[e] = 2 * pool.reco(e)[middle] - low - high;
  }
  const auto rows = all_rows(weights);
  const double mean_score = weighted_mean(scores, rows).value;
  for (double& score : scores) score = std::pow(score - mean_score, 2);
  const double variance = weighted_mean(scores, rows).value;
  const auto [curvature, curvature_error] = weighted_mean(curvatures, rows);
  if (!(variance > 0 && curvature > 5 * curvature_error)) return std::nullopt;
  constexpr double density_at_one = 0.242;
  for (std::size_t e = 0; e < pool.size(); ++e) {
    terms[e] = scores[e] / variance - curvatures[e] / curvature;
  }
  return density_at_one * weighted_mean(terms, rows).error;
}

/// Returns the same for each parameter by the bootstrap, which holds for any shape of the
/// likelihood: the coverage's scatter among pools with random weights, less that of their few
/// pseudo-experiments.
std::vector<double> resampled_coverage_errors(const EventPool& pool,
                                              std::span<const double> weights, std::size_t point,
                                              std::size_t events, std::size_t experiments,
                                              Random random) {
  constexpr std::size_t replicas = 60;
  const Scan& scan = pool.scan();
  std::vector coverages(scan.parameters().size(), std::vector<double>(replicas));
  parallel_for(replicas, [&](std::size_t replica) {
    Random own = random.keyed(replica);
    std::vector<double> varied(weights.begin(), weights.end());
    for (double& weight : varied) weight *= -std::log1p(-own.uniform());
    const EventDraw draw(varied);
    const auto expected = expected_profiles(pool, varied, events);
    for (std::size_t experiment = 0; experiment < experiments; ++experiment) {
      std::vector<double> sum(scan.size());
      for (std::size_t i = 0; i < events; ++i) subtract(pool.reco(draw(own)), 1, sum);
      const auto seen = profile(scan, sum);
      for (std::size_t d = 0; d < seen.size(); ++d) {
        const bool covers = seen[d].at(expected[d].best_near(scan.point(point)[d])) < level_68;
        coverages[d][replica] += covers ? 1 / static_cast<double>(experiments) : 0;
      }
    }
  });
  std::vector<double> errors;
  for (const auto& own : coverages) {
    const auto [mean, error] = weighted_mean(own, all_rows(std::vector<double>(replicas, 1)));
    const double binomial = mean * (1 - mean) / static_cast<double>(experiments);
    errors.push_back(std::sqrt(std::max(error * error * replicas - binomial, 0.0)));
  }
  return errors;
}

}  // namespace

void EventPool::add(std::span<const float> reco, std::span<const double> parton,
                    std::span<const double> true_parameters, double weight) {
  reco_.insert(reco_.end(), reco.begin(), reco.end());
  std::ranges::copy(floored(parton), std::back_inserter(parton_));
  is_seen_exactly_ = is_seen_exactly_ && std::ranges::equal(reco, this->parton(size()));
  weights_.push_back(weight);
  true_points_.push_back(scan_.nearest(true_parameters));
  for (const auto& [point, share] : scan_.corners(true_parameters))
    shares_[point] += share * weight;
}

void EventPool::add_parton(std::span<const double> parton, std::span<const double> true_parameters,
                           double weight) {
  add(floored(parton), parton, true_parameters, weight);
}

std::vector<double> EventPool::weights_at(std::size_t point) const {
  std::vector<double> result = weights_;
  for (std::size_t e = 0; e < size(); ++e) {
    double mixture = 0;
    for (std::size_t j = 0; j < shares_.size(); ++j) {
      if (shares_[j] > 0) mixture += shares_[j] * std::exp(parton(e)[j] - parton(e)[point]);
    }
    result[e] /= mixture;
  }
  return result;
}

std::vector<Profile> expected_profiles(const EventPool& pool, std::span<const double> weights,
                                       std::size_t events, bool parton_level) {
  const double unit = static_cast<double>(events) / sum_of(weights);
  std::vector<double> sum(pool.scan().size());
  for (std::size_t e = 0; e < pool.size(); ++e) {
    subtract(parton_level ? pool.parton(e) : pool.reco(e), unit * weights[e], sum);
  }
  return profile(pool.scan(), sum);
}

std::vector<Ensemble> run_pseudo_experiments(const EventPool& pool, std::size_t point,
                                             std::size_t events, std::size_t experiments,
                                             Random random) {
  const Scan& scan = pool.scan();
  const auto weights = pool.weights_at(point);
  const EventDraw draw(weights);

  const std::size_t count = scan.parameters().size();
  std::vector<Ensemble> all;
  for (const auto& parameter : scan.parameters()) {
    all.push_back({parameter.name, parameter.degrees, scan.point(point)[all.size()], events,
                   effective_events(weights)});
    all.back().reco_best.resize(experiments);
    all.back().parton_best.resize(experiments);
  }
  // For each parameter and experiment: −log L at the truth and at the expected minimum, and how far
  // the minimum near the truth lies from it and from the parton-level one.
  const auto expected_reco = expected_profiles(pool, weights, events);
  const auto expected_parton = expected_profiles(pool, weights, events, true);
  std::vector levels(count, std::vector<double>(experiments)),
      parton_levels = levels, unbiased = levels, parton_unbiased = levels, errors = levels,
      shifts = levels;
  parallel_for(experiments, [&](std::size_t experiment) {
    Random own = random.keyed(point).keyed(experiment);
    std::vector<double> reco(scan.size()), parton(scan.size());
    for (std::size_t i = 0; i < events; ++i) {
      const std::size_t e = draw(own);
      subtract(pool.reco(e), 1, reco);
      if (!pool.is_seen_exactly()) subtract(pool.parton(e), 1, parton);
    }
    const auto seen = profile(scan, reco),
               ideal = pool.is_seen_exactly() ? seen : profile(scan, parton);
    for (std::size_t d = 0; d < count; ++d) {
      const double truth = all[d].truth, near = seen[d].best_near(truth);
      all[d].reco_best[experiment] = seen[d].best();
      all[d].parton_best[experiment] = ideal[d].best();
      levels[d][experiment] = seen[d].at(truth);
      parton_levels[d][experiment] = ideal[d].at(truth);
      unbiased[d][experiment] = seen[d].at(expected_reco[d].best_near(truth));
      parton_unbiased[d][experiment] = ideal[d].at(expected_parton[d].best_near(truth));
      errors[d][experiment] = seen[d].difference(near, truth);
      shifts[d][experiment] = seen[d].difference(near, ideal[d].best_near(truth));
    }
  });

  for (std::size_t d = 0; d < count; ++d) {
    Ensemble& ensemble = all[d];
    const Profile &seen = expected_reco[d], &ideal = expected_parton[d];
    for (std::size_t i = 0; i < seen.curve.size(); ++i) ensemble.values.push_back(seen.value_of(i));
    ensemble.reco = seen.curve;
    ensemble.parton = ideal.curve;
    ensemble.reco_width = seen.width_near(ensemble.truth);
    ensemble.parton_width = ideal.width_near(ensemble.truth);
    const double near = seen.best_near(ensemble.truth);
    const double to_pool = std::sqrt(static_cast<double>(events) / ensemble.pool_events);
    ensemble.bias = {seen.difference(near, ensemble.truth), scatter(errors[d]) * to_pool};
    ensemble.shift = {seen.difference(near, ideal.best_near(ensemble.truth)),
                      scatter(shifts[d]) * to_pool};
    ensemble.coverage_68 = share_below(levels[d], level_68);
    ensemble.parton_coverage_68 = share_below(parton_levels[d], level_68);
    ensemble.coverage_95 = share_below(levels[d], level_95);
    const double covered = share_below(unbiased[d], level_68);
    ensemble.centred_coverage = {
        covered, std::sqrt(covered * (1 - covered) / static_cast<double>(experiments))};
    ensemble.parton_centred_coverage = share_below(parton_unbiased[d], level_68);
    ensemble.level_68 = quantile(unbiased[d], 0.6827);
    ensemble.level_95 = quantile(unbiased[d], 0.95);
    ensemble.wrong_sign = wrong_sign(seen, ensemble.truth, ensemble.reco_best);
    ensemble.parton_wrong_sign = wrong_sign(seen, ensemble.truth, ensemble.parton_best);
  }
  return all;
}

void add_pool_error(std::span<Ensemble> ensembles, const EventPool& pool, std::size_t point,
                    Random random) {
  const auto weights = pool.weights_at(point);
  std::vector<double> resampled;
  for (std::size_t d = 0; d < ensembles.size(); ++d) {
    Ensemble& own = ensembles[d];
    const auto expanded = coverage_error(pool, weights, point, d);
    if (!expanded && resampled.empty()) {
      resampled = resampled_coverage_errors(pool, weights, point, own.events,
                                            own.reco_best.size() / 4, random.keyed(~point));
    }
    own.centred_coverage.error =
        std::hypot(own.centred_coverage.error, expanded ? *expanded : resampled[d]);
  }
}

void refine_bias(std::span<Ensemble> ensembles, const EventPool& parton_pool, std::size_t point) {
  const auto weights = parton_pool.weights_at(point);
  const auto expected = expected_profiles(parton_pool, weights, ensembles[0].events, true);
  for (std::size_t d = 0; d < ensembles.size(); ++d) {
    Ensemble& own = ensembles[d];
    own.parton_pool_events = effective_events(weights);
    const double parton_bias = expected[d].difference(expected[d].best_near(own.truth), own.truth);
    const double parton_error =
        own.bias.error * std::sqrt(own.pool_events / own.parton_pool_events);
    own.bias = {parton_bias + own.shift.value, std::hypot(parton_error, own.shift.error)};
  }
}

}  // namespace unsmear

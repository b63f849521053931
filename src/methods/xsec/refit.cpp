#include "unsmear/xsec/refit.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/train/density_ratio.hpp"
#include "unsmear/unfold/reconstruction/train_reconstruction.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {
namespace {

/// A lower learning rate must gain this much in the validation loss. The high one is otherwise
/// kept, as it leaves less of the old prior.
constexpr double clear_gain = 0.1;
constexpr std::size_t calibration_samples = 50'000;

double lowest_loss(const Fit& fit) {
  return std::ranges::min(fit.losses, {}, [](const auto& point) { return point.validation; })
      .validation;
}

std::vector<double> column_of(std::span<const float> rows, std::size_t column, std::size_t events) {
  std::vector<double> values(events);
  const std::size_t width = rows.size() / events;
  for (std::size_t e = 0; e < events; ++e) values[e] = rows[e * width + column];
  return values;
}

/// Fits the `map` again if the factors move its median by this many standard deviations. Its normal
/// values are the `column` of `rows`.
void follow(QuantileMap& map, std::span<const float> rows, std::size_t column,
            std::span<const double> weights, std::span<const double> factors) {
  constexpr double min_move = 0.3;
  if (map.x.size() <= 2 || map.has_point_masses()) return;
  const auto reweighted = times({weights.begin(), weights.end()}, factors);
  auto values = column_of(rows, column, weights.size());
  const auto share_below = [&](std::span<const double> own) {
    double below = 0;
    for (std::size_t e = 0; e < values.size(); ++e) below += values[e] < 0 ? own[e] : 0;
    return below / sum_of(own);
  };
  if (std::abs(share_below(reweighted) - share_below(weights)) < normal_cdf(min_move) - 0.5) return;
  for (double& value : values) value = map.from_normal(value);
  map = QuantileMap::fit(values, reweighted, QuantileMap::PointMasses::keep_continuous);
}

/// Changes the `map` so that the normal values `found` give what the `wanted` ones gave.
void recalibrate(QuantileMap& map, const EmpiricalDistribution& found,
                 const EmpiricalDistribution& wanted) {
  std::vector<double> from, to;
  for (int step = -7; step <= 7; ++step) {
    const double share = normal_cdf(step / 3.0);
    if (!from.empty() &&
        !(wanted.quantile(share) > from.back() && found.quantile(share) > to.back()))
      continue;
    from.push_back(wanted.quantile(share));
    to.push_back(found.quantile(share));
  }
  for (std::size_t k = 0; k < map.z.size(); ++k) {
    const std::size_t above = std::ranges::upper_bound(from, map.z[k]) - from.begin();
    const std::size_t low = std::max<std::size_t>(above, 1) - 1;
    // Beyond the outer quantiles it only shifts.
    const double stretch =
        above == 0 || above == from.size() ? 1 : (to[above] - to[low]) / (from[above] - from[low]);
    map.z[k] = to[low] + stretch * (map.z[k] - from[low]);
    map.slopes[k] /= stretch;
  }
}

}  // namespace

Refit::Refit(const Model& model, const Dataset& simulation, std::span<const float> conditions,
             FitOptions options)
    : model_(model.parts()),
      simulation_(simulation),
      conditions_(conditions),
      options_(std::move(options)),
      set_(model_.coordinates, simulation, options_.training.seed),
      positive_(training_weights(model_.analysis, model_.coordinates, set_, options_).positive) {}

// A peak that has moved lies where the old maps are coarse, and the flow would have to learn it
// again from few events. With maps that move along, it sees nearly the problem that it knows.
Coordinates Refit::following(std::span<const double> factors) const {
  Coordinates c = model_.coordinates;
  if (c.is_cartesian()) return c;
  for (std::size_t i = 0; i < c.targets.size(); ++i)
    follow(c.targets[i].map, set_.points, i, positive_, factors);
  // The jets of a set share one encoder, and so their maps.
  for (std::size_t i = 0; i < plain_width(model_.encoders, c.conditions.size()); ++i) {
    if (!c.conditions[i].may_be_missing)
      follow(c.conditions[i].map, set_.conditions, i, positive_, factors);
  }
  return c;
}

// A weight that depends on the reco event alone leaves p(truth | reco) as it is. Dividing by the
// mean factor given the reco event would even out the weights most, but would train where the
// simulation lies and not where the data do. Its root is between the two.
std::vector<double> Refit::refit_weights(std::span<const double> factors) const {
  auto weights = times(positive_, factors);
  if (effective_events(weights) > effective_events(positive_) / 2) return weights;
  FitOptions options = options_;
  options.stage = "evening out the weights";
  const auto means =
      DensityRatio({conditions_, weights}, {conditions_, positive_}, options)(conditions_);
  for (std::size_t e = 0; e < weights.size(); ++e) weights[e] /= std::sqrt(means[e]);
  return weights;
}

// A moved peak rests on few heavy events, so the refit ends before it has the peak's tails right.
// One sample for each event shows what is left, and the peak's map takes that out.
Model Refit::recalibrated(Model model, const TrainingSet& set,
                          std::span<const double> factors) const {
  ModelParts content = model.parts();
  Indices moved;
  for (std::size_t i = 0; i < content.coordinates.targets.size(); ++i) {
    if (content.coordinates.targets[i].map.x != model_.coordinates.targets[i].map.x)
      moved.push_back(i);
  }
  if (moved.empty()) return model;

  const auto weights = times(positive_, factors);
  Dataset drawn = simulation_.take(resample(weights, calibration_samples, 0.5));
  std::ranges::fill(drawn.weights, 1.0);
  std::vector<std::uint8_t> flags(drawn.size());
  drawn.truth.values =
      sample_in_parallel(model, drawn.reco.values, {1, options_.training.seed + 2}, flags);
  const TrainingSet samples(content.coordinates, drawn, options_.training.seed);
  for (const auto i : moved) {
    recalibrate(content.coordinates.targets[i].map,
                {column_of(samples.points, i, drawn.size()), all_rows(drawn.weights)},
                {column_of(set.points, i, weights.size()), all_rows(weights)});
  }
  return Model(std::move(content));
}

Model Refit::operator()(std::span<const double> factors,
                        const std::function<double(const Model&)>& misfit) const {
  const auto weights = refit_weights(factors);
  const auto signed_weights = times(set_.weights, factors);

  ModelParts content = model_;
  FitOptions options = options_;
  options.bayesian = Model(model_).is_bayesian();
  options.events = effective_events(signed_weights, set_.first_copies);
  options.first_copies = set_.first_copies;
  if (const auto* earlier = reconstruction_of(model_.sampler)) {
    content.profile = training_profile(content.coordinates, set_.conditions, signed_weights);
    content.sampler = train_reconstruction(model_.analysis, model_.coordinates, simulation_,
                                           weights, without_checkpoints(options), earlier);
    return Model(std::move(content));
  }

  content.coordinates = following(factors);
  const TrainingSet set(content.coordinates, simulation_, options_.training.seed);
  content.profile = training_profile(content.coordinates, set.conditions, signed_weights);
  if (model_.assignment_network) {
    options.start = model_.assignment_network->parameters();
    content.assignment_network =
        train_assignment_network(content.coordinates, set, weights, options);
  }

  options.start = model_.flow().parameters();
  for (const auto& encoder : model_.encoders)
    std::ranges::copy(encoder->parameters(), std::back_inserter(options.start));
  // Only the prior is new, and a longer training overfits the heavy events. With the training's own
  // events and seed, the same ones are held out again.
  options.stage = "refitting";
  options.training = model_.analysis.training;
  options.training.seed = options_.training.seed;
  options.training.steps = std::max<std::size_t>(100, *options.training.steps / 20);
  *options.training.learning_rate /= 1.5;
  options.training.schedule = Schedule::linear;
  options.training.patience = 0;
  const auto& layout = model_.flow().layout();
  const auto train = [&](const FitOptions& own) {
    return fit_flow(layout, set.points, set.conditions, weights, own, model_.encoders);
  };
  const auto model_of = [&](Fit fit) {
    ModelParts own = content;
    own.encoders = take_parameters(model_.encoders, fit.parameters);
    own.sampler = Flow(layout, std::move(fit.parameters), std::move(fit.spread));
    own.losses = std::move(fit.losses);
    own.best_step = fit.best_step;
    return recalibrated(Model(std::move(own)), set, factors);
  };
  // A high rate learns the new prior best, but its first steps can undo more than so few can mend.
  auto fit = train(options);
  for (int tries = 0; tries < 3; ++tries) {
    auto gentler = options;
    *gentler.training.learning_rate /= 4;
    auto other = train(gentler);
    if (lowest_loss(other) > lowest_loss(fit) - clear_gain) break;
    fit = std::move(other);
    options = gentler;
  }

  // A prior of another shape, such as one with two peaks, takes longer to learn than a shift.
  Model best = model_of(std::move(fit));
  double lowest = misfit(best);
  for (int tries = 0; tries < 2 && lowest > 0; ++tries) {
    *options.training.steps *= 3;
    Model longer = model_of(train(options));
    const double own = misfit(longer);
    if (own >= lowest) break;
    best = std::move(longer);
    lowest = own;
  }
  return best;
}

}  // namespace unsmear

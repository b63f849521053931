#include "unsmear/xsec/refit.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/learn/defaults.hpp"
#include "unsmear/learn/density_ratio.hpp"
#include "unsmear/learn/positive_weights.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/unfold/train_dealer.hpp"
#include "unsmear/unfold/train_unfolding.hpp"
#include "unsmear/xsec/reco_agreement.hpp"

namespace unsmear {
namespace {

/// Of the validation loss. The high rate is kept for less, as it leaves less of the old prior.
constexpr double clear_gain = 0.1;

double lowest_loss(const Fit& fit) {
  return std::ranges::min(fit.losses, {}, [](const auto& point) { return point.validation; })
      .validation;
}

}  // namespace

Refit::Refit(const Model& model, const PairedSample& simulation, std::span<const float> conditions,
             FitOptions options)
    : model_(model.content()),
      conditions_(conditions),
      options_(std::move(options)),
      set_(model_.coordinates, simulation, options_.training.seed) {
  positive_ = std::ranges::min(set_.weights) < 0
                  ? positive_weights(set_.side_by_side(), set_.weights, options_)
                  : set_.weights;
}

// A weight that depends on the reco event alone leaves p(truth | reco) as it is. Dividing by the
// mean factor given the reco event would even out the weights most, but would train where the
// simulation lies and not where the data do. Its root is between the two.
std::vector<double> Refit::training_weights(std::span<const double> factors) const {
  auto weights = times(positive_, factors);
  if (effective_events(weights) > effective_events(positive_) / 2) return weights;
  FitOptions options = options_;
  options.stage = "evening out the weights";
  const auto means =
      DensityRatio({conditions_, weights}, {conditions_, positive_}, options)(conditions_);
  for (std::size_t e = 0; e < weights.size(); ++e) weights[e] /= std::sqrt(means[e]);
  return weights;
}

Model Refit::operator()(std::span<const double> factors) const {
  const auto weights = training_weights(factors);
  const auto signed_weights = times(set_.weights, factors);

  ModelContent content = model_;
  content.profile = profile_of(conditions_, signed_weights);
  FitOptions options = options_;
  options.bayesian = model_.flow().is_bayesian();
  options.events = effective_events(signed_weights, set_.first_copies);
  options.first_copies = set_.first_copies;
  if (model_.dealer) {
    options.start = model_.dealer->parameters();
    content.dealer = train_dealer(model_.coordinates, set_, weights, options);
  }

  options.start = model_.flow().parameters();
  std::vector<SetLayout> sets;
  for (const auto& [members, network] : model_.encoders) {
    sets.push_back({members, network.layout()});
    for (auto& layer : sets.back().layers) layer.offset += options.start.size();
    std::ranges::copy(network.parameters(), std::back_inserter(options.start));
  }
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
  // A high rate learns the new prior best, but its first steps can undo more than so few can mend.
  auto fit = fit_flow(layout, set_.points, set_.conditions, weights, options, sets);
  for (int tries = 0; tries < 3; ++tries) {
    *options.training.learning_rate /= 4;
    auto gentler = fit_flow(layout, set_.points, set_.conditions, weights, options, sets);
    if (lowest_loss(gentler) > lowest_loss(fit) - clear_gain) break;
    fit = std::move(gentler);
  }

  content.encoders = take_encoders(sets, fit.parameters);
  content.sampler = Flow(layout, std::move(fit.parameters), std::move(fit.spread));
  content.losses = std::move(fit.losses);
  content.best_step = fit.best_step;
  return Model(std::move(content));
}

}  // namespace unsmear

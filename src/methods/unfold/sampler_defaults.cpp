#include <algorithm>
#include <cmath>

#include "unsmear/spec/analysis.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {
namespace {

constexpr double large_sample = 250'000;

/// Returns how far a sample falls short of a large one, as the root of their ratio, from 1 to 4.
/// The defaults that follow from it were found for SOAP, and a Bayesian network has its prior
/// instead.
double scarcity(const Analysis& analysis, double events) {
  const bool applies = analysis.training.optimiser == OptimiserKind::soap &&
                       !analysis.network.bayesian.value_or(false);
  return applies ? std::clamp(std::sqrt(large_sample / events), 1.0, 4.0) : 1;
}

/// Returns the number of events for which the network's width and the batch are chosen. With many
/// coordinates, the usual network learns a small sample's truths by heart from their conditions,
/// and its posteriors are too narrow on other events. A narrower one that takes more and smaller
/// steps has a lower validation loss in the same time. A generator has no conditions, and the
/// correlations that radiation brings need the full width.
double sizing_events(const Analysis& analysis, const Coordinates& c, double events) {
  const bool radiates = !spare_objects({analysis, c.sampled, c.given}, c.given).empty();
  const bool memorises = flow_epochs(c.targets.size()) == min_flow_epochs &&
                         analysis.task != Task::generate && !radiates;
  return memorises ? events / std::pow(scarcity(analysis, events), 2) : events;
}

}  // namespace

NetworkSpec sampler_network(const Analysis& analysis, const Coordinates& c, double events) {
  return flow_network(analysis.network, sizing_events(analysis, c, events), c.targets.size());
}

TrainingSpec sampler_training(const Analysis& analysis, const Coordinates& c, double events,
                              bool on_gpu) {
  TrainingSpec given = analysis.training;
  given.batch_size =
      flow_training(given, sizing_events(analysis, c, events), c.targets.size()).batch_size;
  // A GPU's step takes hardly longer for twice the batch. On a large sample, half as many such
  // steps at twice the rate end at the same loss. A small sample has a higher rate already.
  const auto& card = analysis.training;
  const bool is_soap = card.optimiser == OptimiserKind::soap;
  const bool strides = on_gpu && is_soap && events >= large_sample && *given.batch_size >= 1024 &&
                       !card.batch_size && !card.steps && !card.learning_rate;
  if (strides) *given.batch_size *= 2;
  auto training = flow_training(given, events, c.targets.size());
  // This is 1 from eight coordinates on. Fewer get more epochs, over which the usual decay would
  // shrink the weights so far that the flow smooths over kinks in the response and ridges in the
  // posterior.
  const double brevity = min_flow_epochs / flow_epochs(c.targets.size());
  if (!given.weight_decay) *training.weight_decay *= brevity;
  // A small sample of many coordinates has few steps. At the usual rate the flow learns its events
  // by heart before it finds their narrow correlations.
  const double haste = std::pow(scarcity(analysis, events), brevity);
  if (!given.learning_rate) {
    *training.learning_rate *= std::max(haste, strides ? 2.0 : 1.0);
  }
  return training;
}

}  // namespace unsmear

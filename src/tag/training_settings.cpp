#include "unsmear/tag/training_settings.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "unsmear/learn/defaults.hpp"

namespace unsmear {
namespace {

/// With few bins in a spline, a tail moves with the bulk and not with its own few events.
constexpr std::size_t few_bins = 4;

std::size_t steps_for(double epochs, double events, std::size_t batch_size, double fewest,
                      double most) {
  return static_cast<std::size_t>(
      std::clamp(epochs * events / static_cast<double>(batch_size), fewest, most));
}

std::size_t batch_for(double events) { return *flow_training({}, events, 1).batch_size; }

/// Of a flow's hidden layers: 16 for 30,000 events, and 64 from two million on.
std::size_t smooth_width(double events) {
  return 16 * static_cast<std::size_t>(std::clamp(std::round(std::cbrt(events) / 32), 1.0, 4.0));
}

/// Each block moves every feature by the conditions alone.
FlowLayout marginal_flow(std::size_t features, std::size_t conditions, std::size_t blocks,
                         std::size_t bins, std::size_t width) {
  FlowLayout flow{.features = features, .conditions = conditions};
  for (std::size_t i = 0; i < blocks; ++i) {
    CouplingBlock block{.transform = {.bins = bins}, .moved = std::vector<std::size_t>(features)};
    std::iota(block.moved.begin(), block.moved.end(), 0);
    const std::array widths{width, width, features * block.transform.parameters()};
    block.subnet =
        lay_out_mlp(conditions, widths, Activation::silu, i == 0 ? 0 : flow.parameters());
    flow.blocks.push_back(std::move(block));
  }
  return flow;
}

}  // namespace

MlpLayout tagger_network(const NetworkSpec& given, std::size_t inputs, double events) {
  auto widths = given.hidden.value_or(std::vector<std::size_t>(2, events < 3e5 ? 64 : 128));
  widths.push_back(1);
  return lay_out_mlp(inputs, widths, given.activation);
}

// More epochs gain a few percent of rejection, but the classifier then knows its background by
// heart under the signal's peak. Unseen background scores higher there, which is a bump.
TrainingSpec tagger_training(TrainingSpec given, double events) {
  given.batch_size = given.batch_size.value_or(batch_for(events));
  given.steps = given.steps.value_or(steps_for(15, events, *given.batch_size, 200, 2e4));
  given.weight_decay = given.weight_decay.value_or(std::clamp(8000 / events, 0.01, 1.0));
  return flow_training(given, events, 1);
}

TrainingSpec penalised_training(TrainingSpec given, const TaggerSpec& tagger, double events) {
  const bool is_game = tagger.method == TagMethod::adversary;
  // The penalty rests on the few background events near the cut, so batches are large. With several
  // variables, DisCo's time grows with their square.
  const double largest = !is_game && tagger.protect.size() > 1 ? 4096 : 16384;
  given.batch_size = given.batch_size.value_or(
      std::bit_floor(static_cast<std::size_t>(std::clamp(events / 12, 512.0, largest))));
  given.steps = given.steps.value_or(steps_for(25, events, *given.batch_size, 200, 3000));
  given.validation_fraction = given.validation_fraction.value_or(std::min(1e4 / events, 0.05));
  if (is_game && given.optimiser == Optimiser::soap) {
    // With more of either, the two networks circle around their equilibrium.
    given.learning_rate = given.learning_rate.value_or(2e-3);
    given.momentum = given.momentum.value_or(0.3);
  }
  return tagger_training(given, events);
}

double typical_lambda(const TaggerSpec& tagger) {
  return tagger.method == TagMethod::disco ? 50 : 10;
}

FlowLayout residual_network(std::size_t inputs, std::size_t conditions, double events) {
  return marginal_flow(inputs, conditions, 1, few_bins, smooth_width(events));
}

FlowLayout shuffled_network(std::size_t conditions) {
  return marginal_flow(1, conditions, 2, 8, 32);
}

FlowLayout correction_network(NetworkSpec given, std::size_t conditions, double events) {
  given.hidden = std::vector(2, smooth_width(events));
  given.split = given.split.value_or(Split::chain);
  if (!given.blocks && given.bins == NetworkSpec().bins) given.bins = few_bins;
  given.blocks = given.blocks.value_or(events < 2e5 ? 1 : 2);
  if (!given.conditioning) given.conditioning.emplace();
  return lay_out_flow(given, 1, conditions);
}

// All steps are taken, and nearly all events used. The few that could be held out cannot tell which
// step has the best tail, so small networks and weight decay keep the flows smooth.
TrainingSpec smooth_training(TrainingSpec given, double events, std::size_t variables) {
  given.batch_size = given.batch_size.value_or(batch_for(events));
  given.steps = given.steps.value_or(steps_for(25, events, *given.batch_size, 400, 2e4));
  // Each further protected variable spreads the events more thinly.
  const double decay = 2000 * std::pow(static_cast<double>(variables), 1.25) / events;
  given.weight_decay = given.weight_decay.value_or(std::min(decay, 1.0));
  given.validation_fraction = given.validation_fraction.value_or(0.02);
  return flow_training(given, events, 1);
}

// The number of its points does not depend on the events, and neither does its weight decay.
TrainingSpec shuffled_training(TrainingSpec given, std::size_t points, std::size_t variables) {
  given.batch_size = given.batch_size.value_or(512);
  given.steps =
      given.steps.value_or(steps_for(16, static_cast<double>(points), *given.batch_size, 400, 2e4));
  given.weight_decay = given.weight_decay.value_or(0.05 * static_cast<double>(variables));
  given.validation_fraction = given.validation_fraction.value_or(0.02);
  return flow_training(given, 1, 1);
}

}  // namespace unsmear

#include "unsmear/tag/training_settings.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "unsmear/train/defaults.hpp"

namespace unsmear {
namespace {

std::size_t steps_for(double epochs, double events, std::size_t batch_size, double min_steps,
                      double max_steps) {
  return static_cast<std::size_t>(
      std::clamp(epochs * events / static_cast<double>(batch_size), min_steps, max_steps));
}

std::size_t batch_for(double events) { return *flow_training({}, events, 1).batch_size; }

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
  const double max_batch = !is_game && tagger.protect.size() > 1 ? 4096 : 16384;
  given.batch_size = given.batch_size.value_or(
      std::bit_floor(static_cast<std::size_t>(std::clamp(events / 12, 512.0, max_batch))));
  given.steps = given.steps.value_or(steps_for(25, events, *given.batch_size, 200, 3000));
  given.validation_fraction = given.validation_fraction.value_or(std::min(1e4 / events, 0.05));
  if (is_game && given.optimiser == OptimiserKind::soap) {
    // With more of either, the two networks circle around their equilibrium.
    given.learning_rate = given.learning_rate.value_or(2e-3);
    given.momentum = given.momentum.value_or(0.3);
  }
  return tagger_training(given, events);
}

double typical_lambda(const TaggerSpec& tagger) {
  return tagger.method == TagMethod::disco ? 50 : 10;
}

FlowLayout shuffled_network(NetworkSpec given, std::size_t conditions) {
  given.hidden = {32, 32};
  given.split = given.split.value_or(Split::chain);
  given.blocks = given.blocks.value_or(2);
  if (!given.conditioning) given.conditioning.emplace();
  return lay_out_flow(given, 1, conditions);
}

// The number of its points does not depend on the events, and they have little noise. So its weight
// decay is weak: more would round off the logit's peak under the signal, and leave a bump there.
TrainingSpec shuffled_training(TrainingSpec given, std::size_t points, std::size_t variables,
                               bool inputs_vary) {
  given.batch_size = given.batch_size.value_or(512);
  given.steps = given.steps.value_or(
      steps_for(inputs_vary ? 64 : 16, static_cast<double>(points), *given.batch_size, 400, 2e4));
  given.weight_decay = given.weight_decay.value_or(0.005 * static_cast<double>(variables));
  given.validation_fraction = given.validation_fraction.value_or(0.02);
  return flow_training(given, 1, 1);
}

}  // namespace unsmear

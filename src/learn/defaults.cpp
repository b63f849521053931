#include "unsmear/learn/defaults.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace unsmear {
namespace {

template <class T>
void fill(std::optional<T>& setting, std::type_identity_t<T> value) {
  if (!setting) setting = std::move(value);
}

}  // namespace

double effective_events(std::span<const double> weights) {
  double sum = 0, squares = 0;
  for (const double weight : weights) {
    sum += weight;
    squares += weight * weight;
  }
  return squares > 0 ? sum * sum / squares : 0;
}

NetworkSpec flow_network(NetworkSpec given, double events, std::size_t features) {
  const std::size_t width = events < 1e5 || features < 4 ? 64 : 96;
  fill(given.blocks, 6);
  fill(given.hidden, {width, width});
  fill(given.conditioning, {128, 128, 48});
  return given;
}

TrainingSpec flow_training(TrainingSpec given, double events, std::size_t) {
  fill(given.batch_size, 1024);
  fill(given.steps, 4000);
  fill(given.learning_rate, 3e-3);
  fill(given.weight_decay, 0.1);
  fill(given.validation_fraction, std::clamp(1e4 / events, 0.01, 0.1));
  return given;
}

MlpLayout classifier_network(std::size_t inputs) {
  return lay_out_mlp(inputs, std::array<std::size_t, 3>{64, 64, 1}, Activation::silu);
}

TrainingSpec classifier_training(double events, std::uint64_t seed) {
  return {.steps = static_cast<std::size_t>(std::clamp(events / 20, 300.0, 10000.0)),
          .batch_size = 512,
          .learning_rate = 3e-3,
          .weight_decay = 0.1,
          .validation_fraction = std::clamp(2e4 / events, 0.01, 0.15),
          .seed = seed};
}

}  // namespace unsmear

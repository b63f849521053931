#include "unsmear/train/defaults.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/errors.hpp"

namespace unsmear {
namespace {

template <class T>
void fill(std::optional<T>& setting, std::type_identity_t<T> value) {
  if (!setting) setting = std::move(value);
}

}  // namespace

NetworkSpec flow_network(NetworkSpec given, double events, std::size_t features) {
  // In a chain each coordinate has networks of its own, so that the sharp ones cannot crowd the
  // others out. Its cost grows with the dimension, and that of halves does not.
  constexpr std::size_t longest_chain = 32;
  fill(given.split, given.blocks || features > longest_chain ? Split::halves : Split::chain);
  const bool is_chain = given.split == Split::chain;
  fill(given.blocks, is_chain ? features * (features <= 4 ? 3 : 2) : 8);
  const std::size_t fewest = is_chain                         ? features
                             : given.split == Split::real_nvp ? 1
                                                              : std::min<std::size_t>(features, 2);
  if (*given.blocks < fewest) {
    throw InputError("network.blocks is {}, but it takes {} to move all {} coordinates",
                     *given.blocks, fewest, features);
  }

  // The width is 16 for 5,000 events, 64 for 250,000 and 128 from two million on. Wider networks
  // overfit.
  const auto width =
      16 * static_cast<std::size_t>(std::clamp(std::round(std::cbrt(events) / 16), 1.0, 8.0));
  fill(given.hidden, std::vector(2, is_chain ? width : 2 * width));
  fill(given.conditioning, {2 * width, 2 * width, 3 * width / 8});
  return given;
}

double flow_epochs(std::size_t features) {
  // Events of few dimensions are cheap and slow to overfit.
  return std::max(min_flow_epochs, 100.0 / static_cast<double>(features));
}

TrainingSpec flow_training(TrainingSpec given, double events, std::size_t features) {
  const bool is_soap = given.optimiser == OptimiserKind::soap;
  fill(given.batch_size,
       std::size_t{1} << std::clamp(std::lround(std::log2(16 * std::cbrt(events))), 6L, 11L));
  const double epochs = flow_epochs(features) * (is_soap ? 1 : 4);
  fill(given.steps, static_cast<std::size_t>(std::clamp(
                        epochs * events / static_cast<double>(*given.batch_size), 400.0, 1e5)));
  constexpr std::array rates{3e-3, 6e-3, 0.2, 0.03, 0.03, 1e-3};  // One for each OptimiserKind.
  const double rate = rates.at(static_cast<std::size_t>(given.optimiser));
  fill(given.learning_rate, rate);
  // A step shrinks the weights by their product, so a high rate needs less.
  fill(given.weight_decay, std::min(4000 / events, 0.5) * std::min(6e-3 / rate, 1.0));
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

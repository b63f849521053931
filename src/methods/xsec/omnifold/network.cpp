#include "unsmear/xsec/omnifold/network.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/kernels/packed_mlp.hpp"

namespace unsmear {
namespace {

constexpr std::size_t simd_batches = 8;
constexpr std::size_t classifier_batch = simd_batches * lanes;
constexpr float peak_rate = 5e-3F;

/// Returns starting parameters. With a last layer of zeros the ratio starts flat, and has no random
/// structure to unlearn.
std::vector<float> flat_classifier(const MlpLayout& layout, Random random) {
  std::vector<float> parameters(layout.back().end());
  for (const auto& layer : std::span(layout).first(layout.size() - 1)) {
    const double width = 1 / std::sqrt(static_cast<double>(layer.inputs));
    std::generate_n(&parameters[layer.offset], layer.inputs * layer.outputs,
                    [&] { return static_cast<float>(width * random.normal()); });
    std::generate_n(&parameters[layer.bias_offset()], layer.outputs,
                    [&] { return static_cast<float>(0.5 * random.normal()); });
  }
  return parameters;
}

/// Kingma and Ba's optimiser, with decoupled weight decay. It does not see the gradient's scale.
class ClassifierAdam {
 public:
  explicit ClassifierAdam(std::size_t size) : mean_(size), square_(size) {}

  void step(std::span<float> parameters, std::span<const float> gradient, float rate) {
    constexpr float mean_memory = 0.9F, square_memory = 0.99F, decay = 0.1F;
    mean_gap_ *= mean_memory;
    square_gap_ *= square_memory;
    const float scale = std::sqrt(1 - square_gap_) / (1 - mean_gap_);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      mean_[i] += (1 - mean_memory) * (gradient[i] - mean_[i]);
      square_[i] += (1 - square_memory) * (gradient[i] * gradient[i] - square_[i]);
      parameters[i] -=
          rate * (scale * mean_[i] / std::sqrt(square_[i] + 1e-16F) + decay * parameters[i]);
    }
  }

 private:
  std::vector<float> mean_, square_;
  float mean_gap_ = 1, square_gap_ = 1;  ///< What the running means still owe to their start at 0.
};

}  // namespace

Mlp train_hidden_layers(std::span<const float> inputs, std::size_t width,
                        const ClassWeights& weights, Random random) {
  auto layout = lay_out_mlp(width, std::array<std::size_t, 4>{48, 48, 16, 1}, Activation::silu);
  auto parameters = flat_classifier(layout, random.keyed(0));
  PackedMlp network(layout);
  MlpTape tape(network, simd_batches);
  ClassifierAdam adam(parameters.size());
  Floats gradient(parameters.size() + lanes), scratch;

  std::vector<std::size_t> order;
  for (std::size_t e = 0; e < weights.numerator.size(); ++e) {
    if (weights.numerator[e] != 0 || weights.denominator[e] != 0) order.push_back(e);
  }
  // Five epochs are too few to learn single events by heart.
  const std::size_t steps =
      std::clamp<std::size_t>(5 * order.size() / classifier_batch, 200, 10000);
  std::size_t position = 0;
  for (std::size_t step = 0; step < steps; ++step) {
    std::array<std::size_t, classifier_batch> batch{};
    for (std::size_t i = 0; i < batch.size(); ++i, position = (position + 1) % order.size()) {
      if (position == 0) random.shuffle(order);
      batch[i] = order[position];
      float* column = tape.input(i / lanes) + i % lanes;
      for (std::size_t v = 0; v < width; ++v) column[v * lanes] = inputs[batch[i] * width + v];
    }
    network.pack(parameters.data());
    tape.forward(simd_batches);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      float& output = tape.output(i / lanes)[i % lanes];
      const float p = 1 / (1 + std::exp(-output));
      output = weights.denominator[batch[i]] * p - weights.numerator[batch[i]] * (1 - p);
    }
    std::ranges::fill(gradient, 0.0F);
    tape.backward(simd_batches, width, gradient.data(), scratch);
    const float done = static_cast<float>(step + 1) / static_cast<float>(steps + 1);
    adam.step(parameters, gradient, peak_rate * std::min(20 * done, 1 - done));
  }
  layout.pop_back();
  parameters.resize(layout.back().end());
  return {std::move(layout), std::move(parameters)};
}

}  // namespace unsmear

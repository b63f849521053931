#include "unsmear/learn/gaussian_weights.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linalg_eigh.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/learn/tensor_networks.hpp"
#include "unsmear/runtime/networks.hpp"

namespace unsmear {
namespace {

constexpr std::int64_t fisher_basis_period = 50;
/// The first steps are taken at the means, since the widths are not known yet.
constexpr std::int64_t quiet_steps = 40;
/// Of a layer's output, for inputs of size 1. A narrower prior makes the mean network underfit.
constexpr float prior_variance = 5;

}  // namespace

GaussianWeights::GaussianWeights(const MlpLayout& layers, double events,
                                 const TrainingSpec& training, at::Device device)
    : events_(events),
      // A batch that repeats events tells no more than the events do.
      batch_size_(std::min(static_cast<double>(training.batch_size.value()), events)),
      random_(Random(training.seed).keyed(~1ULL)) {
  const auto side = [&](std::size_t size) {
    const auto identity = at::eye(static_cast<std::int64_t>(size), at::TensorOptions(device));
    return Side{identity * 0, identity, identity.clone()};
  };
  std::vector<std::int64_t> places;
  std::vector<float> precisions;
  for (const auto& layer : layers) {
    layers_.push_back({layer, std::ssize(places), side(layer.outputs), side(layer.inputs + 1)});
    for (std::size_t i = 0; i < layer.outputs; ++i) {
      for (std::size_t j = 0; j < layer.inputs; ++j) {
        places.push_back(static_cast<std::int64_t>(layer.offset + i * layer.inputs + j));
      }
      places.push_back(static_cast<std::int64_t>(layer.bias_offset() + i));
    }
    precisions.resize(places.size(), static_cast<float>(layer.inputs + 1) / prior_variance);
  }
  places_ = at::from_blob(places.data(), {std::ssize(places)}, at::kLong).to(device).clone();
  prior_precision_ = view_of(precisions).to(device).clone();
  last_gradient_ = prior_precision_ * 0;
  fisher_ = last_gradient_.clone();
  kept_widths_ = last_gradient_.clone();
}

at::Tensor GaussianWeights::Layer::part(const at::Tensor& flat) const {
  const std::int64_t rows = left.basis.size(0), columns = right.basis.size(0);
  return flat.narrow(0, first, rows * columns).view({rows, columns});
}

at::Tensor GaussianWeights::widths() const {
  return prior_precision_.add(fisher_, events_).rsqrt_();
}

at::Tensor GaussianWeights::draw(const at::Tensor& means, std::int64_t step) const {
  if (step <= quiet_steps) return means;
  std::vector<float> normals(fisher_.numel());
  Random stream = random_.keyed(step);
  draw_normal({&stream, 1}, normals);
  const auto noise = widths().mul_(view_of(normals).to(means.device()));
  for (const auto& layer : layers_) {
    const auto own = layer.part(noise);
    own.copy_(layer.left.basis.mm(own).mm(layer.right.basis.t()));
  }
  return means.index_add(0, places_, noise);
}

void GaussianWeights::update(const at::Tensor& gradient, const at::Tensor& means,
                             std::int64_t step) {
  // The gradient of B events scatters with the covariance F / B about a mean, which is far from 0
  // while the learning rate is high. The mean changes slowly, and cancels between two steps.
  const auto own_gradient = gradient.index_select(0, places_);
  const auto scatter = (own_gradient - last_gradient_).mul_(std::sqrt(batch_size_ / 2));
  last_gradient_.copy_(own_gradient);

  // The running means span the last third of the steps so far, and at most 200.
  const double rate = std::clamp(3 / static_cast<double>(step), 0.005, 1.0);
  const bool renew = step < fisher_basis_period
                         ? std::has_single_bit(static_cast<std::uint64_t>(step))
                         : step % fisher_basis_period == 0;
  // Returns the share of each old eigenvector (columns) in each new one (rows).
  const auto turn = [](const Side& side) {
    const auto vectors =
        std::get<1>(at::linalg_eigh(side.covariance.to(at::kDouble))).to(at::kFloat);
    auto shares = vectors.t().mm(side.basis).square_();
    side.basis.copy_(vectors);
    return shares;
  };
  for (const auto& layer : layers_) {
    const auto g = layer.part(scatter), fisher = layer.part(fisher_);
    layer.left.covariance.addmm_(g, g.t(), 1 - rate, rate);
    layer.right.covariance.addmm_(g.t(), g, 1 - rate, rate);
    fisher.lerp_(layer.left.basis.t().mm(g).mm(layer.right.basis).square_(), rate);
    if (renew) fisher.copy_(turn(layer.left).mm(fisher).mm(turn(layer.right).t()));
  }
  gradient.index_add_(0, places_, means.index_select(0, places_).mul_(prior_precision_),
                      1 / events_);
}

void GaussianWeights::keep() {
  kept_widths_.copy_(widths());
  for (const auto& layer : layers_) {
    layer.left.kept_basis.copy_(layer.left.basis);
    layer.right.kept_basis.copy_(layer.right.basis);
  }
}

WeightSpread GaussianWeights::kept() const {
  WeightSpread spread;
  for (const auto& layer : layers_) {
    spread.layers.push_back({layer.layout, to_vector(layer.left.kept_basis),
                             to_vector(layer.right.kept_basis),
                             to_vector(layer.part(kept_widths_))});
  }
  return spread;
}

std::map<std::string, at::Tensor> GaussianWeights::state() const {
  std::map<std::string, at::Tensor> state{{"gaussian.last_gradient", last_gradient_},
                                          {"gaussian.fisher", fisher_},
                                          {"gaussian.kept_widths", kept_widths_}};
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    for (const auto& [name, side] :
         {std::pair{"left", layers_[i].left}, {"right", layers_[i].right}}) {
      state[formatted("gaussian.{}.{}.covariance", i, name)] = side.covariance;
      state[formatted("gaussian.{}.{}.basis", i, name)] = side.basis;
      state[formatted("gaussian.{}.{}.kept_basis", i, name)] = side.kept_basis;
    }
  }
  return state;
}

}  // namespace unsmear

#include "unsmear/train/steps.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>

#include "unsmear/train/cuda_graph.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear {

Steps::Steps(const Objective& objective, const ParameterBlocks& blocks,
             const ParameterBlocks& uncertain, std::span<const float> start, double events,
             const FitOptions& options)
    : objective_(objective),
      gradient_clip_(options.training.gradient_clip),
      parameters_(view_of(start).to(at::Device(options.device)).clone()),
      average_(parameters_.clone()),
      kept_(parameters_.clone()),
      optimiser_(options.training, blocks, parameters_, options.is_batched()),
      integers_(parameters_.new_empty(
          {static_cast<std::int64_t>(1 + options.training.batch_size.value())}, at::kLong)),
      // A GPU's Adam takes its rate as a float.
      rates_(parameters_.new_empty({2}, parameters_.is_cpu() ? at::kDouble : at::kFloat)),
      loss_(parameters_.new_empty({})) {
  if (options.bayesian) {
    gaussian_.emplace(uncertain, events, options.training, parameters_.device(),
                      options.is_batched());
  }
}

void Steps::Plan::add(std::int64_t number, std::span<const std::int64_t> rows,
                      double learning_rate) {
  integers.push_back(number);
  integers.insert(integers.end(), rows.begin(), rows.end());
  // The average spans the last 5% of the steps so far, and at most 500.
  rates.insert(rates.end(),
               {learning_rate, std::clamp(20.0 / static_cast<double>(number), 0.002, 1.0)});
}

std::vector<float> Steps::take(Plan plan) {
  const std::int64_t width = integers_.numel(), count = std::ssize(plan.integers) / width;
  const auto all_integers = indices(plan.integers, parameters_.device()).view({count, width});
  const auto all_rates =
      at::from_blob(plan.rates.data(), {count, 2}, at::kDouble).to(rates_.options());
  const auto losses = loss_.new_empty({count});
  for (std::int64_t i = 0; i < count; ++i) {
    const auto own = std::span(plan.integers).subspan(i * width, width);
    const std::int64_t number = own[0];
    integers_.copy_(all_integers[i]);
    rates_.copy_(all_rates[i]);
    launch({optimiser_.chores(number), gaussian_ && GaussianWeights::draws(number),
            gaussian_ && GaussianWeights::renews_bases(number)},
           own.subspan(1));
    losses[i].copy_(loss_);
  }
  return to_vector(losses);
}

void Steps::launch(const Kind& kind, std::span<const std::int64_t> rows) {
  // New bases are rare, and LibTorch's decompositions use the host.
  const bool replays = parameters_.is_cuda() && objective_.replay == Replay::possible &&
                       kind.chores != Optimiser::Chores::covariances_and_bases &&
                       !kind.renews_fisher_bases;
  // The first step of a kind loads its kernels, which cannot be done while recording.
  if (!replays || graphs_.try_emplace(kind).second) {
    step(kind, rows);
    return;
  }
  auto& graph = graphs_[kind];
  if (!graph) graph = record_graph([&] { step(kind, rows); });
  graph();
}

void Steps::step(const Kind& kind, std::span<const std::int64_t> rows) {
  const auto number = integers_[0];
  const auto leaf = (kind.draws_weights ? gaussian_->draw(parameters_, number) : parameters_)
                        .detach()
                        .requires_grad_();
  const auto loss = objective_.loss(leaf, {rows, integers_.slice(0, 1), number});
  loss.backward();
  const auto& gradient = leaf.grad();
  const auto length = [&] { return gradient.dot(gradient).to(rates_.dtype()).sqrt_(); };
  auto norm = length();
  // 0 times an infinity is NaN too.
  loss_.copy_(loss.detach() + (loss.detach() + norm) * 0);
  const auto is_bad = loss_.isnan();
  // Asking the device would mean waiting for it, so a bad step is taken, with the length 0.
  gradient.masked_fill_(is_bad, 0);
  rates_.masked_fill_(is_bad, 0);
  if (gaussian_) {
    gaussian_->update(gradient, parameters_, number, kind.renews_fisher_bases);
    norm = length();
  }
  gradient.mul_((gradient_clip_ / norm).clamp_max_(1).nan_to_num_());
  optimiser_.step(gradient, rates_[0], number, kind.chores);
  average_.lerp_(parameters_, rates_[1].to(at::kFloat));
}

void Steps::keep() {
  kept_.copy_(average_);
  if (gaussian_) gaussian_->keep();
}

std::vector<float> Steps::kept() const { return to_vector(kept_); }

WeightSpread Steps::kept_spread() const { return gaussian_ ? gaussian_->kept() : WeightSpread{}; }

std::map<std::string, at::Tensor> Steps::state() const {
  auto all = optimiser_.state();
  all.insert({{"parameters", parameters_}, {"average", average_}, {"best", kept_}});
  if (gaussian_) all.merge(gaussian_->state());
  return all;
}

}  // namespace unsmear

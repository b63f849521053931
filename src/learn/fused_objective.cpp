#include <ATen/ops/empty_like.h>
#include <ATen/ops/scalar_tensor.h>
#include <torch/csrc/autograd/custom_function.h>

#include "unsmear/gpu/gpu.hpp"
#include "unsmear/learn/cuda_graph.hpp"
#include "unsmear/learn/flow_gradient.hpp"
#include "unsmear/learn/objective.hpp"
#include "unsmear/learn/tensor_networks.hpp"

namespace unsmear {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct LossAndGradient {
  at::Tensor loss, gradient;
};

/// The gradient is undefined unless it is asked for.
using FusedKernel =
    std::function<LossAndGradient(const at::Tensor& parameters, const Rows&, bool differentiate)>;

/// The loss is a scalar, so its gradient can be had in the forward pass, with no activation stored.
struct FusedLoss : torch::autograd::Function<FusedLoss> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& parameters,
                            const FusedKernel* kernel, const Rows* rows, bool differentiate) {
    auto [loss, gradient] = (*kernel)(parameters, *rows, differentiate);
    context->saved_data["gradient"] = gradient;
    return loss;
  }

  static variable_list backward(AutogradContext* context, variable_list outer) {
    const auto gradient = context->saved_data["gradient"].toTensor();
    // Autograd takes over a tensor that nothing else refers to, and would copy this one itself.
    const bool is_whole = outer[0].is_cpu() && outer[0].item<float>() == 1;
    return {is_whole ? gradient.alias() : gradient.mul(outer[0]), {}, {}, {}};
  }
};

Objective as_objective(FusedKernel kernel, Replay replay) {
  return {[kernel = std::move(kernel)](const at::Tensor& parameters, const Rows& rows) {
            return FusedLoss::apply(parameters, &kernel, &rows,
                                    at::GradMode::is_enabled() && parameters.requires_grad());
          },
          replay};
}

}  // namespace

bool can_fuse(const FlowLayout& layout) {
  return std::ranges::count(layout.layers(), Activation::prelu, &DenseLayer::activation) == 0 &&
         std::ranges::none_of(layout.blocks, &CouplingBlock::mixes);
}

Objective fused_flow_objective(const FlowLayout& layout, std::span<const float> points,
                               std::span<const float> conditions) {
  return as_objective(
      [kernel = std::make_shared<FlowGradient>(layout, points, conditions), buffer = at::Tensor()](
          const at::Tensor& parameters, const Rows& rows, bool differentiate) mutable {
        // The last call's buffer serves again, unless its gradient is still in use.
        if (differentiate && (!buffer.defined() || buffer.storage().use_count() > 1)) {
          buffer = at::empty_like(parameters);
        }
        const double loss = (*kernel)(parameters.const_data_ptr<float>(), rows.numbers,
                                      differentiate ? buffer.data_ptr<float>() : nullptr);
        return LossAndGradient{at::scalar_tensor(loss),
                               differentiate ? buffer.alias() : at::Tensor()};
      },
      Replay::never);
}

std::optional<Objective> gpu_flow_objective(const FlowLayout& layout, std::span<const float> points,
                                            std::span<const float> conditions, at::Device device) {
  const std::size_t events = points.size() / layout.features;
  const auto x = table(points, events, layout.features, device);
  const std::shared_ptr kernel =
      gpu::FlowGradient::of(layout, x.is_cuda() ? x.device().index() : 0);
  if (!kernel) return std::nullopt;
  return as_objective(
      [kernel, x, c = table(conditions, events, layout.conditions, device)](
          const at::Tensor& parameters, const Rows& rows, bool differentiate) {
        const std::size_t count = rows.numbers.size();
        const auto workspace =
            x.new_empty({static_cast<std::int64_t>(kernel->workspace_size(count, differentiate))});
        const auto losses = x.new_empty({std::ssize(rows.numbers)});
        const auto gradient = differentiate ? at::empty_like(parameters) : at::Tensor();
        kernel->enqueue({parameters.const_data_ptr<float>(), x.const_data_ptr<float>(),
                         c.const_data_ptr<float>(), rows.indices.const_data_ptr<std::int64_t>(),
                         count, workspace.data_ptr<float>(), losses.data_ptr<float>(),
                         differentiate ? gradient.data_ptr<float>() : nullptr},
                        current_stream(x.device()));
        return LossAndGradient{losses.mean(), gradient};
      },
      Replay::possible);
}

}  // namespace unsmear

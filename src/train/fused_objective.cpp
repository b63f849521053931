#include <ATen/ops/empty_like.h>
#include <ATen/ops/scalar_tensor.h>
#include <torch/csrc/autograd/custom_function.h>

#include "unsmear/gpu/gpu.hpp"
#include "unsmear/train/cuda_graph.hpp"
#include "unsmear/train/flow_gradient.hpp"
#include "unsmear/train/tensor_networks.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct LossAndGradient {
  at::Tensor loss, gradient;  ///< The gradient is undefined unless it is asked for.
};

using FusedKernel = std::function<LossAndGradient(const at::Tensor& parameters, const Rows&,
                                                  FlowGradient::Context, bool differentiate)>;

float* values_or_null(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<float>() : nullptr;
}

/// The loss is a scalar, so its gradient can be had in the forward pass, with no activation stored.
struct FusedLoss : torch::autograd::Function<FusedLoss> {
  static at::Tensor forward(AutogradContext* saved, const at::Tensor& parameters,
                            const std::optional<at::Tensor>& context, const FusedKernel* kernel,
                            const Rows* rows, bool differentiate) {
    const auto values = context ? context->contiguous() : at::Tensor();
    const auto context_gradient = context && differentiate ? at::empty_like(values) : at::Tensor();
    auto [loss, gradient] =
        (*kernel)(parameters, *rows, {values_or_null(values), values_or_null(context_gradient)},
                  differentiate);
    saved->saved_data["gradient"] = gradient;
    saved->saved_data["context"] = context_gradient;
    return loss;
  }

  static variable_list backward(AutogradContext* saved, variable_list outer) {
    // Autograd takes over a tensor that nothing else refers to, and would copy this one itself.
    const bool is_whole = outer[0].is_cpu() && outer[0].item<float>() == 1;
    const auto scaled = [&](const char* name) {
      const auto gradient = saved->saved_data[name].toTensor();
      return !gradient.defined() ? gradient : is_whole ? gradient.alias() : gradient.mul(outer[0]);
    };
    return {scaled("gradient"), scaled("context"), {}, {}, {}};
  }
};

/// `conditions` is the table of all events, as the encoders take it.
Objective as_objective(FusedKernel kernel, const FlowLayout& layout, const Encoders& encoders,
                       const at::Tensor& conditions, Replay replay) {
  return {[kernel = std::move(kernel), &layout, encoders, conditions](const at::Tensor& parameters,
                                                                      const Rows& rows) {
            std::optional<at::Tensor> context;
            if (!encoders.empty())
              context =
                  run_encoders(encoders, parameters, conditions.index_select(0, rows.indices));
            return FusedLoss::apply(
                context ? parameters.slice(0, 0, layout.parameters()) : parameters, context,
                &kernel, &rows, at::GradMode::is_enabled() && parameters.requires_grad());
          },
          replay};
}

}  // namespace

bool can_fuse(const FlowLayout& layout) {
  return std::ranges::count(layout.layers(), Activation::prelu, &DenseLayer::activation) == 0 &&
         std::ranges::none_of(layout.blocks, &CouplingBlock::mixes);
}

Objective fused_flow_objective(const FlowLayout& layout, std::span<const float> points,
                               std::span<const float> conditions, const Encoders& encoders) {
  const std::size_t events = points.size() / layout.features;
  return as_objective(
      [kernel = std::make_shared<FlowGradient>(layout, points, conditions), buffer = at::Tensor()](
          const at::Tensor& parameters, const Rows& rows, FlowGradient::Context context,
          bool differentiate) mutable {
        // The last call's buffer serves again, unless its gradient is still in use.
        if (differentiate && (!buffer.defined() || buffer.storage().use_count() > 1)) {
          buffer = at::empty_like(parameters);
        }
        const auto gradient = differentiate ? buffer.alias() : at::Tensor();
        const double loss = (*kernel)(parameters.const_data_ptr<float>(), rows.numbers,
                                      values_or_null(gradient), context);
        return LossAndGradient{at::scalar_tensor(loss), gradient};
      },
      layout, encoders, table(conditions, events, conditions.size() / events, at::kCPU),
      Replay::never);
}

Objective kernel_objective(
    std::function<double(std::span<const float>, std::span<const std::int64_t>, float*)> kernel) {
  const FusedKernel fused = [kernel = std::move(kernel)](const at::Tensor& parameters,
                                                         const Rows& rows, FlowGradient::Context,
                                                         bool differentiate) {
    const auto gradient = differentiate ? at::empty_like(parameters) : at::Tensor();
    const std::span values(parameters.const_data_ptr<float>(), parameters.numel());
    return LossAndGradient{
        at::scalar_tensor(kernel(values, rows.numbers, values_or_null(gradient))), gradient};
  };
  return {[fused](const at::Tensor& parameters, const Rows& rows) {
    return FusedLoss::apply(parameters, std::optional<at::Tensor>(), &fused, &rows,
                            at::GradMode::is_enabled() && parameters.requires_grad());
  }};
}

std::optional<Objective> gpu_flow_objective(const FlowLayout& layout, std::span<const float> points,
                                            std::span<const float> conditions, at::Device device,
                                            const Encoders& encoders) {
  const std::size_t events = points.size() / layout.features;
  const auto x = table(points, events, layout.features, device);
  const std::shared_ptr kernel =
      gpu::FlowGradient::of(layout, x.is_cuda() ? x.device().index() : 0);
  if (!kernel) return std::nullopt;
  const auto c = table(conditions, events, conditions.size() / events, device);
  return as_objective(
      [kernel, x, c](const at::Tensor& parameters, const Rows& rows, FlowGradient::Context context,
                     bool differentiate) {
        const std::size_t count = rows.numbers.size();
        const auto workspace =
            x.new_empty({static_cast<std::int64_t>(kernel->workspace_size(count, differentiate))});
        const auto losses = x.new_empty({std::ssize(rows.numbers)});
        const auto gradient = differentiate ? at::empty_like(parameters) : at::Tensor();
        kernel->enqueue({parameters.const_data_ptr<float>(), x.const_data_ptr<float>(),
                         c.const_data_ptr<float>(), rows.indices.const_data_ptr<std::int64_t>(),
                         count, workspace.data_ptr<float>(), losses.data_ptr<float>(),
                         values_or_null(gradient), context.values, context.gradient},
                        current_stream(x.device()));
        return LossAndGradient{losses.mean(), gradient};
      },
      layout, encoders, c, Replay::possible);
}

}  // namespace unsmear

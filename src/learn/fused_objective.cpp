#include <ATen/ops/empty_like.h>
#include <ATen/ops/scalar_tensor.h>
#include <torch/csrc/autograd/custom_function.h>

#include "unsmear/learn/flow_gradient.hpp"
#include "unsmear/learn/objective.hpp"

namespace unsmear {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct FusedState {
  FusedState(const FlowLayout& layout, std::span<const float> points,
             std::span<const float> conditions)
      : kernel(layout, points, conditions) {}

  FlowGradient kernel;
  at::Tensor gradient;
};

/// The loss is a scalar, so its gradient can be had in the forward pass, with no activation stored.
struct FusedLoss : torch::autograd::Function<FusedLoss> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& parameters,
                            FusedState* state, std::span<const std::int64_t> rows,
                            bool differentiate) {
    float* gradient = nullptr;
    if (differentiate) {
      // The last call's buffer serves again, unless its gradient is still in use.
      if (!state->gradient.defined() || state->gradient.storage().use_count() > 1) {
        state->gradient = at::empty_like(parameters);
      }
      gradient = state->gradient.data_ptr<float>();
      context->saved_data["gradient"] = state->gradient.alias();
    }
    return at::scalar_tensor(state->kernel(parameters.const_data_ptr<float>(), rows, gradient));
  }

  static variable_list backward(AutogradContext* context, variable_list outer) {
    const auto gradient = context->saved_data["gradient"].toTensor();
    // Autograd takes over a tensor that nothing else refers to, and would copy this one itself.
    return {outer[0].item<float>() == 1 ? gradient.alias() : gradient.mul(outer[0]), {}, {}, {}};
  }
};

}  // namespace

Objective fused_flow_objective(const FlowLayout& layout, std::span<const float> points,
                               std::span<const float> conditions) {
  return [state = std::make_shared<FusedState>(layout, points, conditions)](
             const at::Tensor& parameters, std::span<const std::int64_t> rows) {
    return FusedLoss::apply(parameters, state.get(), rows,
                            at::GradMode::is_enabled() && parameters.requires_grad());
  };
}

}  // namespace unsmear

#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "unsmear/kernels/layers.hpp"
#include "unsmear/nn/flow_layout.hpp"

namespace unsmear {

/// Evaluates networks somewhere else than on the calling thread's core, such as on a GPU. The
/// runtime has none of its own, and so links nothing for it.
///
/// What `load` returns needs neither the accelerator nor the arguments any more. It is safe to call
/// from many threads, and a row's result does not depend on the other rows.
class Accelerator {
 public:
  /// It takes the arguments of `Flow::map`.
  using FlowMap =
      std::function<void(Direction, std::span<const float> conditions, std::size_t repeats,
                         std::span<float> points, std::span<float> log_density)>;
  using MlpMap = std::function<void(std::span<const float> inputs, std::span<float> outputs)>;

  virtual ~Accelerator() = default;
  [[nodiscard]] virtual FlowMap load(const FlowLayout& layout,
                                     std::span<const float> parameters) const = 0;
  [[nodiscard]] virtual MlpMap load(const MlpLayout& layout,
                                    std::span<const float> parameters) const = 0;
};

}  // namespace unsmear

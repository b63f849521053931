#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/kernels/layers.hpp"
#include "unsmear/kernels/packed_mlp.hpp"
#include "unsmear/nn/accelerator.hpp"
#include "unsmear/nn/weight_spread.hpp"

// Trained networks, on arrays that hold one row for each event. They are immutable
// and safe to call from many threads. A row's result does not depend on the other rows.
//
// A Bayesian network evaluates its mean parameters. `sampled` gives a plain network with drawn
// ones, or the same network where there is no spread. That network runs on the CPU.

namespace unsmear {

class Mlp {
 public:
  Mlp(MlpLayout layout, std::vector<float> parameters, WeightSpread spread = {});

  [[nodiscard]] const MlpLayout& layout() const { return packed_.layers(); }
  [[nodiscard]] const std::vector<float>& parameters() const { return *parameters_; }
  [[nodiscard]] const WeightSpread& spread() const { return spread_; }
  [[nodiscard]] bool is_bayesian() const { return !spread_.empty(); }
  [[nodiscard]] Mlp sampled(Random random) const;
  [[nodiscard]] Mlp on(const Accelerator& accelerator) const;

  [[nodiscard]] std::vector<float> evaluate(std::span<const float> inputs) const;

 private:
  std::shared_ptr<const std::vector<float>> parameters_;
  WeightSpread spread_;
  PackedMlp packed_;
  Accelerator::MlpMap accelerated_;
};

class Flow {
 public:
  Flow(FlowLayout layout, std::vector<float> parameters, WeightSpread spread = {});

  [[nodiscard]] const FlowLayout& layout() const { return layout_; }
  [[nodiscard]] const std::vector<float>& parameters() const { return *parameters_; }
  [[nodiscard]] const WeightSpread& spread() const { return spread_; }
  [[nodiscard]] bool is_bayesian() const { return !spread_.empty(); }
  [[nodiscard]] Flow sampled(Random random) const;
  [[nodiscard]] Flow on(const Accelerator& accelerator) const;

  /// Maps `points` in place. Each row of `conditions` serves `repeats` consecutive points, and what
  /// depends on it alone is computed once. Unless it is empty, `log_density` receives
  /// log p(data | conditions) for each point.
  void map(Direction direction, std::span<const float> conditions, std::size_t repeats,
           std::span<float> points, std::span<float> log_density = {}) const;

 private:
  struct Call;
  void map_event(const Call& call, std::size_t point) const;
  void map_tile(const Call& call, std::size_t first_event, std::size_t events,
                std::size_t first_repeat, std::size_t repeats) const;

  FlowLayout layout_;
  std::shared_ptr<const std::vector<float>> parameters_;
  WeightSpread spread_;
  PackedMlp conditioner_;
  std::vector<PackedMlp> subnets_;
  std::size_t scratch_size_ = 0;
  Accelerator::FlowMap accelerated_;
};

/// Fills one row of `noise` with standard normal numbers from each of the streams.
void draw_normal(std::span<Random> streams, std::span<float> noise);

/// These two treat flows of one layout as their even mixture, and take what `Flow::map` does. Each
/// stream chooses a flow, and then draws its point.
void draw_from_mixture(std::span<const Flow> flows, std::span<const float> conditions,
                       std::size_t repeats, std::span<Random> streams, std::span<float> points);
std::vector<double> mixture_log_densities(std::span<const Flow> flows,
                                          std::span<const float> conditions, std::size_t repeats,
                                          std::span<const float> points);

}  // namespace unsmear

#include "unsmear/kernels/attention.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "unsmear/kernels/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {
namespace {

/// One head of one object, in the lanes of one vector. It gives the places of their values.
struct Head {
  const AttentionBatch& batch;
  std::size_t object, head, lane;
  std::size_t depth = batch.width / batch.heads;
  float scale = 1 / std::sqrt(static_cast<float>(depth));

  [[nodiscard]] std::size_t part(std::size_t of, std::size_t which) const {
    return ((3 * of + which) * batch.width + head * depth) * lanes + lane;
  }
  [[nodiscard]] std::size_t query() const { return part(object, 0); }
  [[nodiscard]] std::size_t key(std::size_t other) const { return part(other, 1); }
  [[nodiscard]] std::size_t value(std::size_t other) const { return part(other, 2); }
  [[nodiscard]] std::size_t mean() const {
    return (object * batch.mean_rows + head * depth) * lanes + lane;
  }
  [[nodiscard]] std::size_t bias(std::size_t other) const {
    const std::size_t pair = pairs_among(std::max(object, other)) + std::min(object, other);
    return (pair * batch.bias_rows + head) * lanes + lane;
  }
  [[nodiscard]] float* weight(std::size_t other) const {
    return batch.weights + ((object * batch.heads + head) * batch.objects + other) * lanes + lane;
  }
};

HWY_INLINE V dot_rows(const float* a, const float* b, std::size_t rows) {
  V sum = all(0);
  for (std::size_t r = 0; r < rows; ++r)
    sum = hn::MulAdd(load(a + r * lanes), load(b + r * lanes), sum);
  return sum;
}

HWY_INLINE void add_scaled_rows(V factor, const float* from, std::size_t rows, float* to) {
  for (std::size_t r = 0; r < rows; ++r)
    store(hn::MulAdd(factor, load(from + r * lanes), load(to + r * lanes)), to + r * lanes);
}

// An object that an event lacks has the weight 0 exactly, so that a result does not depend on the
// other events of the batch.
HWY_INLINE void attend_head(const Head& h, float* means) {
  const auto& batch = h.batch;
  const V count = load(batch.counts + h.lane), lowest = all(-1e30F);
  V largest = lowest, sum = all(1e-30F);
  for (std::size_t j = 0; j < batch.objects; ++j) {
    const V product =
        dot_rows(batch.projections + h.query(), batch.projections + h.key(j), h.depth);
    const V score = hn::MulAdd(product, all(h.scale), load(batch.biases + h.bias(j)));
    largest = hn::Max(largest, hn::IfThenElse(all(static_cast<float>(j)) < count, score, lowest));
    store(score, h.weight(j));
  }
  for (std::size_t j = 0; j < batch.objects; ++j) {
    const V term = hn::IfThenElseZero(all(static_cast<float>(j)) < count,
                                      bounded_exp(load(h.weight(j)) - largest));
    store(term, h.weight(j));
    sum += term;
  }
  const V inverse = all(1) / sum;
  for (std::size_t r = 0; r < h.depth; ++r) store(all(0), means + h.mean() + r * lanes);
  for (std::size_t j = 0; j < batch.objects; ++j) {
    const V weight = load(h.weight(j)) * inverse;
    store(weight, h.weight(j));
    add_scaled_rows(weight, batch.projections + h.value(j), h.depth, means + h.mean());
  }
}

// With g_j = ∂L/∂mean · v_j, the softmax gives ∂L/∂score_j = w_j (g_j − Σ w g).
HWY_INLINE void attend_head_backward(const Head& h, const float* means, float* projections,
                                     float* biases) {
  const auto& batch = h.batch;
  const float* outer = means + h.mean();
  V mean = all(0);
  for (std::size_t j = 0; j < batch.objects; ++j) {
    mean = hn::MulAdd(load(h.weight(j)), dot_rows(outer, batch.projections + h.value(j), h.depth),
                      mean);
  }
  for (std::size_t j = 0; j < batch.objects; ++j) {
    const V weight = load(h.weight(j));
    const V score = weight * (dot_rows(outer, batch.projections + h.value(j), h.depth) - mean);
    store(load(biases + h.bias(j)) + score, biases + h.bias(j));
    const V product = score * all(h.scale);
    add_scaled_rows(weight, outer, h.depth, projections + h.value(j));
    add_scaled_rows(product, batch.projections + h.key(j), h.depth, projections + h.query());
    add_scaled_rows(product, batch.projections + h.query(), h.depth, projections + h.key(j));
  }
}

}  // namespace

void Attend(const AttentionBatch& batch, float* means) {
  for (std::size_t head = 0; head < batch.heads; ++head) {
    for (std::size_t i = 0; i < batch.objects; ++i) {
      for (std::size_t lane = 0; lane < lanes; lane += width)
        attend_head({batch, i, head, lane}, means);
    }
  }
}

void AttendBackward(const AttentionBatch& batch, const float* means, float* projections,
                    float* biases) {
  for (std::size_t head = 0; head < batch.heads; ++head) {
    for (std::size_t i = 0; i < batch.objects; ++i) {
      for (std::size_t lane = 0; lane < lanes; lane += width)
        attend_head_backward({batch, i, head, lane}, means, projections, biases);
    }
  }
}

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unsmear {

HWY_EXPORT(Attend);
HWY_EXPORT(AttendBackward);

void attend(const AttentionBatch& batch, float* means) {
  HWY_DYNAMIC_DISPATCH(Attend)(batch, means);
}

void attend_backward(const AttentionBatch& batch, const float* mean_gradients,
                     float* projection_gradients, float* bias_gradients) {
  HWY_DYNAMIC_DISPATCH(AttendBackward)(batch, mean_gradients, projection_gradients, bias_gradients);
}

}  // namespace unsmear
#endif

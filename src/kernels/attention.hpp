#pragma once

#include <cstddef>

#include "unsmear/kernels/simd_batch.hpp"

namespace unsmear {

/// Returns the number of pairs (i, j) with j ≤ i among so many objects. Pair (i, j) has the number
/// `pairs_among(i) + j`.
constexpr std::size_t pairs_among(std::size_t objects) { return objects * (objects + 1) / 2; }

/// One layer of attention for the events of a SIMD batch. Each head gives object i the mean of the
/// values v_j, weighted by the softmax over j of q_i · k_j / √d + bias_ij.
struct AttentionBatch {
  std::size_t objects;  ///< The most that any of the events has.
  std::size_t width;    ///< That of the queries, the keys and the values. The heads share it out.
  std::size_t heads;
  const float* counts;  ///< Each event's own number of objects.
  /// For each object a SIMD batch of its queries, keys and values.
  const float* projections;
  /// The biases of one pair are a row for each head, and lie `bias_rows` after the last pair's.
  const float* biases;
  std::size_t bias_rows;
  /// `attend` writes a row for each object, head and other object, which `attend_backward` reads.
  float* weights;
  std::size_t mean_rows;  ///< The means of one object lie so many rows after the last object's.
};

void attend(const AttentionBatch& batch, float* means);

/// Takes ∂L/∂means, and adds to the two gradients, which are laid out like their values.
void attend_backward(const AttentionBatch& batch, const float* mean_gradients,
                     float* projection_gradients, float* bias_gradients);

}  // namespace unsmear

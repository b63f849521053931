#pragma once

#include <cstddef>

#include "unsmear/kernels/simd_batch.hpp"

namespace unsmear {

/// A matrix, row after row.
struct Matrix {
  const float* data;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride;
};

/// What a product is added to: a number for each row, a SIMD batch, or with neither zero.
struct Start {
  const float* bias = nullptr;
  const float* batch = nullptr;
};

/// Computes out = start + weights × in, for SIMD batches. Terms are added in the order of the
/// columns.
void multiply_simd_batch(const Matrix& weights, const float* in, Start start, float* out);

/// Computes out += transposedᵀ × in, for one event, with the same rounding as
/// `multiply_simd_batch`. Rows of `transposed` and `out` are padded to a multiple of `lanes`. Zeros
/// in `in` cost nothing.
void multiply_event(const Matrix& transposed, const float* in, float* out);

/// Adds the gradient of a dense layer, summed over the events of `batches` consecutive SIMD
/// batches: gradient[o × inputs + i] += Σ delta[o] in[i], followed by gradient[outputs × inputs +
/// o] += Σ delta[o]. It adds zeros to at most `lanes` floats beyond. `scratch` has room for SIMD
/// batches × lanes × lanes floats.
void accumulate_gradient(const float* delta, std::size_t outputs, const float* in,
                         std::size_t inputs, std::size_t batches, float* scratch, float* gradient);

/// Computes sums[i × size + j] += Σ in[i] in[j] over the events of `batches` consecutive SIMD
/// batches, for j ≤ i. What it adds above the diagonal is not defined. It needs the same room as
/// `accumulate_gradient`.
void accumulate_squares(const float* in, std::size_t size, std::size_t batches, float* scratch,
                        float* sums);

/// Sets out[c × out_stride + r] = the matrix's element (r, c).
void transpose(const Matrix& matrix, float* out, std::size_t out_stride);

}  // namespace unsmear

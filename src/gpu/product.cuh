#pragma once

#include "unsmear/gpu/network.cuh"

namespace unsmear::gpu {

/// One warp's sums for 16 rows and 8 events. Lane 4 g + t holds the rows g and g + 8 of the events
/// 2 t and 2 t + 1.
struct Sums {
  float large[4] = {}, small[4] = {};

  [[nodiscard]] __device__ float total(int i) const { return large[i] + small[i]; }
};

#if __CUDA_ARCH__ >= 800

// Tensor cores multiply numbers of 11 significant bits (TF32), and ignore the other bits. With each
// factor split into those bits and the rest, a b = a₁ b₁ + a₁ b₂ + a₂ b₁ to 1 part in 10⁶ (Ootomo
// and Yokota 2022), which is still faster than float32's own units.

__device__ inline unsigned leading_bits(float x) { return __float_as_uint(x) & 0xffffe000U; }
__device__ inline unsigned other_bits(float x) {
  return __float_as_uint(x - __uint_as_float(leading_bits(x)));
}

__device__ inline void multiply_add(const unsigned (&a)[4], const unsigned (&b)[2], float (&c)[4]) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/// Adds the products of `count` fragments in a row with `Groups` groups of 8 events.
template <int Stride, int Groups>
__device__ inline void add_products(const float4* fragments, int count, const float* values,
                                    Sums (&sums)[Groups]) {
  // The weights come from the second-level cache, so several are asked for before any is used.
  constexpr int ahead = 8;
  const int lane = thread_index() % warp;
  values += lane % 4 * Stride + lane / 4;
  for (int first = 0; first < count; first += ahead) {
    float4 weights[ahead];
#pragma unroll
    for (int k = 0; k < ahead; ++k) {
      if (first + k < count) weights[k] = __ldg(fragments + (first + k) * warp + lane);
    }
#pragma unroll
    for (int k = 0; k < ahead; ++k) {
      if (first + k >= count) break;
      const float4 w = weights[k];
      const unsigned w1[]{leading_bits(w.x), leading_bits(w.y), leading_bits(w.z),
                          leading_bits(w.w)};
      const unsigned w2[]{other_bits(w.x), other_bits(w.y), other_bits(w.z), other_bits(w.w)};
#pragma unroll
      for (int group = 0; group < Groups; ++group) {
        const float* x = values + (first + k) * fragment_columns * Stride + 8 * group;
        const unsigned x1[]{leading_bits(x[0]), leading_bits(x[4 * Stride])};
        const unsigned x2[]{other_bits(x[0]), other_bits(x[4 * Stride])};
        multiply_add(w2, x1, sums[group].small);
        multiply_add(w1, x1, sums[group].large);
        multiply_add(w1, x2, sums[group].small);
      }
    }
  }
}

#else

/// Computes the same sums in plain float32, for GPUs before Ampere.
template <int Stride, int Groups>
__device__ inline void add_products(const float4* fragments, int count, const float* values,
                                    Sums (&sums)[Groups]) {
  const int lane = thread_index() % warp;
  for (int i = 0; i < 4 * count; ++i) {
    const float4 w = fragments[i / 4 * warp + lane / 4 * 4 + i % 4];
    const float* row = values + (i / 4 * fragment_columns + i % 4) * Stride + lane % 4 * 2;
    for (int group = 0; group < Groups; ++group) {
      for (int event = 0; event < 2; ++event) {
        const float* x = row + 8 * group + event;
        sums[group].large[event] += w.x * x[0] + w.z * x[4 * Stride];
        sums[group].large[event + 2] += w.y * x[0] + w.w * x[4 * Stride];
      }
    }
  }
}

#endif

/// Multiplies a packed matrix with a tile's `values`, and adds `bias` unless it is null. A thread
/// with results calls finish(for_each), and for_each(take) calls take(row, event, result) for each.
///
/// The whole block calls this, and has finished on return. An event's sums do not depend on the
/// tile's size or on its place there.
template <int Events, class Finish>
__device__ inline void multiply(const float4* fragments, int rows, int columns, const float* bias,
                                const float* values, const Finish& finish) {
  constexpr int groups = Events < 32 ? Events / 8 : 4, shares = Events / (8 * groups);
  const int lane = thread_index() % warp, across = parts(columns, fragment_columns);
  for (int task = thread_index() / warp; task < parts(rows, fragment_rows) * shares;
       task += threads / warp) {
    const int first_row = task / shares * fragment_rows + lane / 4;
    const int first_event = task % shares * 8 * groups;
    float biases[2] = {};
    for (int half = 0; half < 2; ++half) {
      if (bias != nullptr && first_row + 8 * half < rows) biases[half] = bias[first_row + 8 * half];
    }
    Sums sums[groups];
    add_products<row_stride(Events)>(fragments + task / shares * across * warp, across,
                                     values + first_event, sums);
    finish([&](const auto& take) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        if (first_row + 8 * half >= rows) continue;
#pragma unroll
        for (int i = 0; i < 2 * groups; ++i) {
          take(first_row + 8 * half, first_event + i / 2 * 8 + lane % 4 * 2 + i % 2,
               sums[i / 2].total(2 * half + i % 2) + biases[half]);
        }
      }
    });
  }
  __syncthreads();
}

}  // namespace unsmear::gpu

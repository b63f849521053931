#include "unsmear/kernels/dense.hpp"

#include <algorithm>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/dense.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::CappedTag<float, lanes / 2>;
using V = hn::Vec<D>;
constexpr std::size_t width = hn::MaxLanes(D());

/// sum[r][v] += Σ_k a[r][k] b[k][v]. Six rows by two vectors fill the sixteen registers of AVX2,
/// with enough independent sums to hide the latency of two FMA units.
template <std::size_t Rows, std::size_t Vectors>
HWY_INLINE void add_products(V (&sum)[Rows][Vectors], const float* HWY_RESTRICT a,
                             std::size_t a_stride, const float* HWY_RESTRICT b, std::size_t depth) {
  const D d;
  HWY_UNROLL(4)
  for (std::size_t k = 0; k < depth; ++k) {
    V column[Vectors];
    for (std::size_t v = 0; v < Vectors; ++v) column[v] = hn::LoadU(d, b + k * lanes + v * width);
    HWY_UNROLL(6)
    for (std::size_t r = 0; r < Rows; ++r) {
      const V factor = hn::Set(d, a[r * a_stride + k]);
      for (std::size_t v = 0; v < Vectors; ++v) {
        sum[r][v] = hn::MulAdd(factor, column[v], sum[r][v]);
      }
    }
  }
}

/// Covers `rows` with calls of `work.run<Rows>(first row)`. It avoids a last block of one to three
/// rows where it can, since that would leave the FMA units waiting.
template <class Work>
HWY_INLINE void in_row_blocks(std::size_t rows, const Work& work) {
  std::size_t r = 0;
  for (; rows - r >= 10 || rows - r == 6; r += 6) work.template run<6>(r);
  for (; rows - r == 5 || rows - r == 9; r += 5) work.template run<5>(r);
  for (; rows - r >= 4; r += 4) work.template run<4>(r);
  if (rows - r == 3) work.template run<3>(r);
  if (rows - r == 2) work.template run<2>(r);
  if (rows - r == 1) work.template run<1>(r);
}

struct SimdBatchProduct {
  Matrix weights;
  const float* in;
  Start start;
  float* out;

  template <std::size_t Rows>
  HWY_INLINE void run(std::size_t row) const {
    const D d;
    HWY_UNROLL(1)
    for (std::size_t lane = 0; lane < lanes; lane += 2 * width) {
      V sum[Rows][2];
      HWY_UNROLL(6)
      for (std::size_t r = 0; r < Rows; ++r) {
        if (start.batch != nullptr) {
          sum[r][0] = hn::LoadU(d, start.batch + (row + r) * lanes + lane);
          sum[r][1] = hn::LoadU(d, start.batch + (row + r) * lanes + lane + width);
        } else {
          sum[r][0] = sum[r][1] = hn::Set(d, start.bias != nullptr ? start.bias[row + r] : 0.0F);
        }
      }
      add_products(sum, weights.data + row * weights.stride, weights.stride, in + lane,
                   weights.columns);
      HWY_UNROLL(6)
      for (std::size_t r = 0; r < Rows; ++r) {
        hn::StoreU(sum[r][0], d, out + (row + r) * lanes + lane);
        hn::StoreU(sum[r][1], d, out + (row + r) * lanes + lane + width);
      }
    }
  }
};

/// The gradient of up to `lanes` columns of a weight matrix. The inputs are in the SIMD lanes.
struct GradientProduct {
  const float* delta;
  std::size_t outputs;
  const float* inputs_by_event;
  std::size_t columns;
  std::size_t batches;
  float* gradient;
  std::size_t stride;

  template <std::size_t Rows, std::size_t Vectors>
  HWY_INLINE void block(std::size_t row, std::size_t column) const {
    const D d;
    V sum[Rows][Vectors];
    HWY_UNROLL(6)
    for (std::size_t r = 0; r < Rows; ++r) {
      for (std::size_t v = 0; v < Vectors; ++v) sum[r][v] = hn::Zero(d);
    }
    for (std::size_t p = 0; p < batches; ++p) {
      add_products(sum, delta + (p * outputs + row) * lanes, lanes,
                   inputs_by_event + p * lanes * lanes + column, lanes);
    }
    // A vector may reach into the next row, where it adds zeros; so each is loaded as late as this.
    HWY_UNROLL(6)
    for (std::size_t r = 0; r < Rows; ++r) {
      for (std::size_t v = 0; v < Vectors; ++v) {
        float* target = gradient + (row + r) * stride + column + v * width;
        hn::StoreU(hn::Add(hn::LoadU(d, target), sum[r][v]), d, target);
      }
    }
  }

  template <std::size_t Rows>
  HWY_INLINE void run(std::size_t row) const {
    std::size_t column = 0;
    for (; column + width < columns; column += 2 * width) block<Rows, 2>(row, column);
    if (column < columns) block<Rows, 1>(row, column);
  }
};

constexpr std::size_t rows_ahead = 6;

/// `used` lists the rows to add, and has `rows_ahead` further valid entries.
template <std::size_t Vectors>
HWY_INLINE void add_rows(const float* HWY_RESTRICT rows, std::size_t stride, const float* in,
                         const std::uint32_t* used, std::size_t count, float* HWY_RESTRICT out) {
  const D d;
  V sum[Vectors];
  HWY_UNROLL(12)
  for (std::size_t v = 0; v < Vectors; ++v) sum[v] = hn::LoadU(d, out + v * width);
  for (std::size_t i = 0; i < count; ++i) {
    const V factor = hn::Set(d, in[used[i]]);
    const float* row = rows + used[i] * stride;
    // The hardware cannot guess which rows come next.
    const float* later = rows + used[i + rows_ahead] * stride;
    for (std::size_t at = 0; at < Vectors * width; at += 16) hwy::Prefetch(later + at);
    HWY_UNROLL(12)
    for (std::size_t v = 0; v < Vectors; ++v) {
      sum[v] = hn::MulAdd(hn::LoadU(d, row + v * width), factor, sum[v]);
    }
  }
  HWY_UNROLL(12)
  for (std::size_t v = 0; v < Vectors; ++v) hn::StoreU(sum[v], d, out + v * width);
}

}  // namespace

void MultiplySimdBatch(const Matrix& weights, const float* in, Start start, float* out) {
  in_row_blocks(weights.rows, SimdBatchProduct{weights, in, start, out});
}

void MultiplyEvent(const Matrix& transposed, const float* in, float* out) {
  constexpr std::size_t stretch = 256;
  const std::size_t columns = round_up(transposed.columns, 2 * width);
  for (std::size_t first = 0; first < transposed.rows; first += stretch) {
    // One event is bound by fetching the weights, and after a ReLU half of them are not needed.
    std::uint32_t used[stretch + rows_ahead];
    std::size_t count = 0;
    for (std::size_t k = first; k < std::min(first + stretch, transposed.rows); ++k) {
      used[count] = static_cast<std::uint32_t>(k);
      count += in[k] != 0 ? 1 : 0;
    }
    std::fill_n(used + count, rows_ahead, 0);
    for (std::size_t c = 0; c < columns;) {
      const std::size_t left = (columns - c) / width;
      const float* rows = transposed.data + c;
      if (left >= 12 && left != 16) {
        add_rows<12>(rows, transposed.stride, in, used, count, out + c);
        c += 12 * width;
      } else if (left == 10) {
        add_rows<10>(rows, transposed.stride, in, used, count, out + c);
        c += 10 * width;
      } else if (left >= 8) {
        add_rows<8>(rows, transposed.stride, in, used, count, out + c);
        c += 8 * width;
      } else if (left >= 4) {
        add_rows<4>(rows, transposed.stride, in, used, count, out + c);
        c += 4 * width;
      } else {
        add_rows<2>(rows, transposed.stride, in, used, count, out + c);
        c += 2 * width;
      }
    }
  }
}

void Transpose(const Matrix& matrix, float* HWY_RESTRICT out, std::size_t out_stride) {
  const auto [in, rows, columns, stride] = matrix;
  std::size_t whole_rows = 0;
  std::size_t whole_columns = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<float, 4> d;
  whole_rows = rows / 4 * 4;
  whole_columns = columns / 4 * 4;
  // Sixteen rows at a time fill whole cache lines of the result.
  for (std::size_t band = 0; band < whole_rows; band += 16) {
    for (std::size_t c = 0; c < whole_columns; c += 4) {
      for (std::size_t r = band; r < std::min(band + 16, whole_rows); r += 4) {
        const float* from = in + r * stride + c;
        const auto r0 = hn::LoadU(d, from), r1 = hn::LoadU(d, from + stride);
        const auto r2 = hn::LoadU(d, from + 2 * stride), r3 = hn::LoadU(d, from + 3 * stride);
        const auto a = hn::InterleaveLower(d, r0, r2), b = hn::InterleaveLower(d, r1, r3);
        const auto e = hn::InterleaveUpper(d, r0, r2), f = hn::InterleaveUpper(d, r1, r3);
        float* to = out + c * out_stride + r;
        hn::StoreU(hn::InterleaveLower(d, a, b), d, to);
        hn::StoreU(hn::InterleaveUpper(d, a, b), d, to + out_stride);
        hn::StoreU(hn::InterleaveLower(d, e, f), d, to + 2 * out_stride);
        hn::StoreU(hn::InterleaveUpper(d, e, f), d, to + 3 * out_stride);
      }
    }
  }
#endif
  for (std::size_t r = whole_columns == columns ? whole_rows : 0; r < rows; ++r) {
    for (std::size_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c) {
      out[c * out_stride + r] = in[r * stride + c];
    }
  }
}

/// Writes up to `lanes` rows of each SIMD batch, from the `first`, with a row for each event.
/// Returns their number.
HWY_INLINE std::size_t rows_by_event(const float* in, std::size_t inputs, std::size_t first,
                                     std::size_t batches, float* scratch) {
  const std::size_t columns = std::min(lanes, inputs - first);
  if (columns % width != 0) std::fill_n(scratch, batches * lanes * lanes, 0.0F);
  for (std::size_t p = 0; p < batches; ++p) {
    Transpose({in + (p * inputs + first) * lanes, columns, lanes, lanes},
              scratch + p * lanes * lanes, lanes);
  }
  return columns;
}

void AccumulateSquares(const float* in, std::size_t size, std::size_t batches, float* scratch,
                       float* sums) {
  for (std::size_t first = 0; first < size; first += lanes) {
    const std::size_t columns = rows_by_event(in, size, first, batches, scratch);
    in_row_blocks(size - first, GradientProduct{in + first * lanes, size, scratch, columns, batches,
                                                sums + first * size + first, size});
  }
}

void AccumulateGradient(const float* delta, std::size_t outputs, const float* in,
                        std::size_t inputs, std::size_t batches, float* scratch, float* gradient) {
  const D d;
  for (std::size_t first = 0; first < inputs; first += lanes) {
    const std::size_t columns = rows_by_event(in, inputs, first, batches, scratch);
    in_row_blocks(outputs, GradientProduct{delta, outputs, scratch, columns, batches,
                                           gradient + first, inputs});
  }
  for (std::size_t o = 0; o < outputs; ++o) {
    V even = hn::Zero(d), odd = hn::Zero(d);
    for (std::size_t p = 0; p < batches; ++p) {
      const float* row = delta + (p * outputs + o) * lanes;
      for (std::size_t l = 0; l < lanes; l += 2 * width) {
        even = hn::Add(even, hn::LoadU(d, row + l));
        odd = hn::Add(odd, hn::LoadU(d, row + l + width));
      }
    }
    gradient[outputs * inputs + o] += hn::ReduceSum(d, hn::Add(even, odd));
  }
}

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unsmear {

HWY_EXPORT(MultiplySimdBatch);
HWY_EXPORT(MultiplyEvent);
HWY_EXPORT(AccumulateGradient);
HWY_EXPORT(AccumulateSquares);
HWY_EXPORT(Transpose);

void multiply_simd_batch(const Matrix& weights, const float* in, Start start, float* out) {
  HWY_DYNAMIC_DISPATCH(MultiplySimdBatch)(weights, in, start, out);
}

void multiply_event(const Matrix& transposed, const float* in, float* out) {
  HWY_DYNAMIC_DISPATCH(MultiplyEvent)(transposed, in, out);
}

void accumulate_gradient(const float* delta, std::size_t outputs, const float* in,
                         std::size_t inputs, std::size_t batches, float* scratch, float* gradient) {
  HWY_DYNAMIC_DISPATCH(AccumulateGradient)(delta, outputs, in, inputs, batches, scratch, gradient);
}

void accumulate_squares(const float* in, std::size_t size, std::size_t batches, float* scratch,
                        float* sums) {
  HWY_DYNAMIC_DISPATCH(AccumulateSquares)(in, size, batches, scratch, sums);
}

void transpose(const Matrix& matrix, float* out, std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(Transpose)(matrix, out, out_stride);
}

}  // namespace unsmear
#endif

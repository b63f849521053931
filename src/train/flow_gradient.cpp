#include "unsmear/train/flow_gradient.hpp"

#include <omp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "unsmear/base/parallel.hpp"
#include "unsmear/kernels/elementwise.hpp"
#include "unsmear/kernels/packed_mlp.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_simd_batches = 4;

void add_rows(const float* from, std::size_t rows, float* to) {
  for (std::size_t i = 0; i < rows * lanes; ++i) to[i] += from[i];
}

/// Copies `count` events into the lanes of a SIMD batch, and fills the other lanes with zeros.
void gather(const float* array, std::size_t width, std::size_t count, const auto& row_of,
            float* simd_batch) {
  if (count < lanes) std::fill_n(simd_batch, width * lanes, 0.0F);
  for (std::size_t l = 0; l < count; ++l) {
    const float* row = array + static_cast<std::size_t>(row_of(l)) * width;
    for (std::size_t i = 0; i < width; ++i) simd_batch[i * lanes + l] = row[i];
  }
}

}  // namespace

class FlowGradient::Worker {
 public:
  explicit Worker(const FlowGradient& owner)
      : gradient(owner.layout_.parameters() + lanes),
        owner_(owner),
        flow_(owner.layout_),
        points_(max_simd_batches * flow_.features * lanes),
        earlier_points_(flow_.blocks.size() * points_.size()),
        contexts_(max_simd_batches * flow_.context() * lanes),
        log_det_gradients_(max_simd_batches * lanes) {
    for (const auto& network : owner.networks_) tapes_.emplace_back(network, max_simd_batches);
  }

  /// Adds the rows' losses to `loss`, and with a nonzero `scale` that multiple of their gradients
  /// to `gradient`. `encoded` starts at the first of these rows.
  void take_tile(std::span<const std::int64_t> rows, Context encoded, float scale) {
    simd_batches_ = round_up(rows.size()) / lanes;
    load(rows, encoded.values);
    std::array<float, max_simd_batches * lanes> log_dets{};
    for (std::size_t b = 0; b < flow_.blocks.size(); ++b) forward(b, log_dets.data());

    // The loss is z² / 2 − Σ log slope. From here on `points_` holds its gradient.
    for (std::size_t event = 0; event < simd_batches_ * lanes; ++event) {
      const float share = event < rows.size() ? scale : 0;
      float event_loss = -log_dets[event];
      for (std::size_t i = 0; i < flow_.features; ++i) {
        float& z = point(event / lanes, i)[event % lanes];
        event_loss += z * z / 2;
        z *= share;
      }
      log_det_gradients_[event] = -share;
      if (event < rows.size()) loss += event_loss;
    }
    if (scale == 0) return;

    // From here on the conditions hold their gradient, if that is needed.
    first_needed_ = encoded.gradient != nullptr ? 0 : flow_.conditions;
    if (first_needed_ == 0) std::ranges::fill(contexts_, 0.0F);
    for (std::size_t b = flow_.blocks.size(); b-- > 0;) backward(b);
    if (conditioned()) backward_through(tapes_.back());
    for (std::size_t p = 0; p < simd_batches_ && first_needed_ == 0; ++p) {
      transpose({context(p), flow_.conditions, std::min(lanes, rows.size() - p * lanes), lanes},
                encoded.gradient + p * lanes * flow_.conditions, flow_.conditions);
    }
  }

  Floats gradient;
  double loss = 0;

 private:
  [[nodiscard]] bool conditioned() const { return !flow_.conditioner.empty(); }
  float* point(std::size_t simd_batch, std::size_t feature) {
    return points_.data() + (simd_batch * flow_.features + feature) * lanes;
  }
  float* point_before(std::size_t block, std::size_t simd_batch, std::size_t feature) {
    return earlier_points_.data() + block * points_.size() +
           (simd_batch * flow_.features + feature) * lanes;
  }
  float* context(std::size_t simd_batch) {
    return contexts_.data() + simd_batch * flow_.context() * lanes;
  }

  /// Takes the gradient back through a network whose inputs start with the conditions.
  void backward_through(MlpTape& tape) {
    tape.backward(simd_batches_, first_needed_, gradient.data(), scratch_);
    for (std::size_t p = 0; p < simd_batches_ && first_needed_ == 0; ++p)
      add_rows(tape.input(p), flow_.conditions, context(p));
  }

  void load(std::span<const std::int64_t> rows, const float* encoded) {
    for (std::size_t p = 0; p < simd_batches_; ++p) {
      const auto own = rows.subspan(p * lanes, std::min(lanes, rows.size() - p * lanes));
      const auto in_table = [&](std::size_t l) { return own[l]; };
      gather(owner_.points_.data(), flow_.features, own.size(), in_table, point(p, 0));
      const auto in_tile = [&](std::size_t l) { return p * lanes + l; };
      if (encoded == nullptr) {
        gather(owner_.conditions_.data(), flow_.conditions, own.size(), in_table, context(p));
      } else {
        gather(encoded, flow_.conditions, own.size(), in_tile, context(p));
      }
    }
    if (!conditioned()) return;
    auto& tape = tapes_.back();
    const std::size_t given = flow_.conditions * lanes, learned = flow_.learned_context() * lanes;
    for (std::size_t p = 0; p < simd_batches_; ++p) std::copy_n(context(p), given, tape.input(p));
    tape.forward(simd_batches_);
    for (std::size_t p = 0; p < simd_batches_; ++p) {
      std::copy_n(tape.output(p), learned, context(p) + given);
    }
    // The blocks add their gradients here.
    std::fill_n(tape.output(0), simd_batches_ * learned, 0.0F);
  }

  void forward(std::size_t b, float* log_dets) {
    const auto& block = flow_.blocks[b];
    auto& tape = tapes_[b];
    for (std::size_t p = 0; p < simd_batches_; ++p) {
      float* input = std::copy_n(context(p), flow_.context() * lanes, tape.input(p));
      for (const auto feature : block.kept) input = std::copy_n(point(p, feature), lanes, input);
    }
    tape.forward(simd_batches_);
    std::array<float, lanes> own_log_dets{};
    for (std::size_t p = 0; p < simd_batches_; ++p) {
      for (std::size_t i = 0; i < block.moved.size(); ++i) {
        float* x = point(p, block.moved[i]);
        std::copy_n(x, lanes, point_before(b, p, block.moved[i]));
        transform_values(block.transform, Direction::to_latent, tape.output(p) + i * lanes,
                         block.moved.size() * lanes, x, own_log_dets.data(), lanes);
        add_rows(own_log_dets.data(), 1, log_dets + p * lanes);
      }
    }
  }

  void backward(std::size_t b) {
    const auto& block = flow_.blocks[b];
    auto& tape = tapes_[b];
    for (std::size_t p = 0; p < simd_batches_; ++p) {
      for (std::size_t i = 0; i < block.moved.size(); ++i) {
        transform_backward(block.transform, tape.output(p) + i * lanes, block.moved.size() * lanes,
                           point_before(b, p, block.moved[i]), point(p, block.moved[i]),
                           &log_det_gradients_[p * lanes], lanes);
      }
    }
    backward_through(tape);
    for (std::size_t p = 0; p < simd_batches_; ++p) {
      if (conditioned()) {
        add_rows(tape.input(p) + flow_.conditions * lanes, flow_.learned_context(),
                 tapes_.back().output(p));
      }
      for (std::size_t i = 0; i < block.kept.size(); ++i) {
        add_rows(tape.input(p) + (flow_.context() + i) * lanes, 1, point(p, block.kept[i]));
      }
    }
  }

  const FlowGradient& owner_;
  const FlowLayout& flow_;
  std::vector<MlpTape> tapes_;
  Floats points_, earlier_points_, contexts_, log_det_gradients_, scratch_;
  std::size_t simd_batches_ = 0, first_needed_ = 0;
};

FlowGradient::FlowGradient(const FlowLayout& layout, std::span<const float> points,
                           std::span<const float> conditions)
    : layout_(layout), points_(points), conditions_(conditions) {
  for (const auto& block : layout.blocks) networks_.emplace_back(block.subnet);
  if (!layout.conditioner.empty()) networks_.emplace_back(layout.conditioner);
}

FlowGradient::~FlowGradient() = default;

double FlowGradient::operator()(const float* parameters, std::span<const std::int64_t> rows,
                                float* gradient, Context context) {
  const std::size_t simd_batches = round_up(rows.size()) / lanes;
  const std::size_t shares = std::min<std::size_t>(omp_get_max_threads(), simd_batches);
  while (workers_.size() < shares) workers_.push_back(std::make_unique<Worker>(*this));
  const float scale = gradient != nullptr ? 1.0F / static_cast<float>(rows.size()) : 0;
  constexpr std::size_t stretch = 2048;
  const std::size_t size = gradient != nullptr ? layout_.parameters() : 0;

  parallel_for(networks_.size(), [&](std::size_t i) { networks_[i].pack(parameters); });
  parallel_for(shares, [&](std::size_t share) {
    const std::size_t end = std::min(rows.size(), simd_batches * (share + 1) / shares * lanes);
    workers_[share]->loss = 0;
    for (std::size_t row = simd_batches * share / shares * lanes; row < end;
         row += max_simd_batches * lanes) {
      const auto own = [&](auto* all) {
        return all != nullptr ? all + row * layout_.conditions : all;
      };
      workers_[share]->take_tile(rows.subspan(row, std::min(max_simd_batches * lanes, end - row)),
                                 {own(context.values), own(context.gradient)}, scale);
    }
  });
  parallel_ranges(size, stretch, [&](std::size_t first, std::size_t count) {
    for (std::size_t share = 0; share < shares; ++share) {
      float* part = workers_[share]->gradient.data() + first;
      if (share == 0) {
        std::copy_n(part, count, gradient + first);
      } else {
        for (std::size_t i = 0; i < count; ++i) gradient[first + i] += part[i];
      }
      std::fill_n(part, count, 0.0F);
    }
  });

  double loss = 0;
  for (std::size_t share = 0; share < shares; ++share) loss += workers_[share]->loss;
  return loss / static_cast<double>(rows.size()) +
         static_cast<double>(layout_.features) * std::log(2 * std::numbers::pi) / 2;
}

}  // namespace unsmear

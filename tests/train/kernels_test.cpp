// The fused kernels and the runtime, against the same mathematics in LibTorch's double precision.

#include <ATen/TensorOperators.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "support/jacobian.hpp"
#include "support/random_flow.hpp"
#include "train/encoded_flow.hpp"
#include "unsmear/kernels/elementwise.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/train/tensor_flow.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear::test {
namespace {

at::Tensor exact(const std::vector<float>& values, std::size_t width = 0) {
  const auto flat = view_of(values).to(at::kDouble);
  return width == 0 ? flat : flat.view({-1, static_cast<std::int64_t>(width)});
}

double distance(const at::Tensor& a, const at::Tensor& b) {
  return (a.flatten() - b.flatten()).abs().max().item<double>();
}

class AnyFlow : public testing::TestWithParam<FlowLayout> {
 protected:
  static constexpr std::size_t events = 171;

  /// Runs `check` on every SIMD target that this machine has.
  static void on_every_target(const std::function<void()>& check) {
    for (const auto target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      SCOPED_TRACE(simd_target());
      ASSERT_STREQ(simd_target(), hwy::TargetName(target));
      check();
    }
    hwy::SetSupportedTargetsForTest(0);
  }

  [[nodiscard]] Mapped oracle(Direction direction, const at::Tensor& at) const {
    return TensorFlow(layout, direction, at::kCPU)(
        exact(parameters), at, exact(conditions, layout.conditions).narrow(0, 0, at.size(0)));
  }

  const FlowLayout& layout = GetParam();
  std::vector<float> parameters = random_parameters(layout, 1);
  // Wide enough that some lie beyond the splines.
  std::vector<float> points = normals(events * layout.features, 2, 2);
  std::vector<float> conditions = normals(events * layout.conditions, 3);
};

TEST_P(AnyFlow, TensorMapInvertsAndHasTheRightJacobian) {
  const auto data = exact(points, layout.features);
  const auto there = oracle(Direction::to_latent, data);
  const auto back = oracle(Direction::to_data, there.points);
  EXPECT_GT(distance(there.points, data), 0.5);
  // A rotation is orthogonal to float32's precision.
  const double tolerance = layout.blocks.back().rotation.empty() ? 1e-9 : 1e-4;
  EXPECT_LT(distance(back.points, data), tolerance);
  EXPECT_LT(distance(back.log_density, there.log_density), tolerance);

  const auto latent = [&](const Point& x) {
    auto row = data.narrow(0, 0, 1).clone();
    std::ranges::copy(x, row.data_ptr<double>());
    const auto z = oracle(Direction::to_latent, row).points;
    return Point(z.data_ptr<double>(), z.data_ptr<double>() + x.size());
  };
  const Point first(points.begin(), points.begin() + static_cast<std::ptrdiff_t>(layout.features));
  double expected = numerical_log_det(latent, first, 1e-6);
  for (const double z : latent(first)) expected -= (z * z + std::log(2 * M_PI)) / 2;
  EXPECT_NEAR(there.log_density[0].item<double>(), expected, 1e-6);
}

TEST_P(AnyFlow, ZerosAreTheIdentity) {
  if (!layout.blocks.back().rotation.empty()) GTEST_SKIP() << "It still rotates.";
  auto mapped = points;
  Flow(layout, std::vector<float>(parameters.size()))
      .map(Direction::to_data, conditions, 1, mapped);
  EXPECT_LT(distance(exact(mapped), exact(points)), 1e-5);
}

TEST_P(AnyFlow, RuntimeMatchesLibTorch) {
  on_every_target([&] {
    for (const auto direction : {Direction::to_latent, Direction::to_data}) {
      const auto expected = oracle(direction, exact(points, layout.features));
      auto mapped = points;
      std::vector<float> log_density(events);
      Flow(layout, parameters).map(direction, conditions, 1, mapped, log_density);
      EXPECT_LT(distance(exact(mapped) / (1 + expected.points.flatten().abs()),
                         expected.points / (1 + expected.points.abs())),
                2e-4);
      EXPECT_LT(distance(exact(log_density) / (10 + expected.log_density.abs()),
                         expected.log_density / (10 + expected.log_density.abs())),
                2e-4);
    }
  });
}

TEST_P(AnyFlow, APointsResultDoesNotDependOnItsBatch) {
  on_every_target([&] {
    const Flow flow(layout, parameters);
    for (const std::size_t repeats : {1, 3, 57, 171}) {
      auto together = points;
      std::vector<float> densities(events);
      flow.map(Direction::to_data,
               std::span(conditions).first(events / repeats * layout.conditions), repeats, together,
               densities);
      auto alone = points;
      for (std::size_t i = 0; i < events; ++i) {
        float density = 0;
        flow.map(Direction::to_data,
                 std::span(conditions).subspan(i / repeats * layout.conditions, layout.conditions),
                 1, std::span(alone).subspan(i * layout.features, layout.features), {&density, 1});
        ASSERT_EQ(density, densities[i]);
      }
      ASSERT_EQ(alone, together);
    }
  });
}

TEST_P(AnyFlow, FusedGradientMatchesAutograd) {
  if (!can_fuse(layout)) GTEST_SKIP() << "It is not fused.";
  std::vector<std::int64_t> rows(events);
  for (std::size_t i = 0; i < events; ++i) rows[i] = static_cast<std::int64_t>(events - 1 - i);
  const Rows batch{rows, indices(rows, at::kCPU)};
  const auto leaf = exact(parameters).requires_grad_();
  const auto expected =
      -TensorFlow(layout, Direction::to_latent, at::kCPU)(leaf, exact(points, layout.features),
                                                          exact(conditions, layout.conditions))
           .log_density.mean();
  (3 * expected).backward();

  on_every_target([&] {
    const auto objective = fused_flow_objective(layout, points, conditions);
    for (const int threads : {1, 3}) {
      use_threads(threads);
      const auto own = view_of(parameters).clone().requires_grad_();
      const auto loss = objective.loss(own, batch);
      // A second call must not disturb the first one's gradient.
      std::ignore = objective.loss(own, batch.part(0, 5));
      (3 * loss).backward();
      EXPECT_NEAR(loss.item<double>(), expected.item<double>(), 1e-5 * expected.item<double>());
      EXPECT_LT(distance(own.grad(), leaf.grad()), 2e-4 * leaf.grad().abs().max().item<double>());
    }
  });
  use_threads(0);
  const auto own = view_of(parameters).clone().requires_grad_();
  const auto plain = tensor_flow_objective(layout, points, conditions, {}).loss(own, batch);
  (3 * plain).backward();
  EXPECT_NEAR(plain.item<double>(), expected.item<double>(), 1e-5 * expected.item<double>());
  EXPECT_LT(distance(own.grad(), leaf.grad()), 2e-4 * leaf.grad().abs().max().item<double>());
}

INSTANTIATE_TEST_SUITE_P(Kernels, AnyFlow, testing::ValuesIn(every_kind_of_flow()));

TEST(Kernels, FusedGradientReachesTheEncoders) {
  for (const bool has_conditioner : {false, true}) {
    SCOPED_TRACE(has_conditioner);
    const EncodedFlow flow(has_conditioner);
    const auto fused =
        fused_flow_objective(flow.layout, flow.points, flow.conditions, flow.encoders);
    for (const int threads : {1, 3}) {
      use_threads(threads);
      // These are less than a SIMD batch, whole ones, and several tiles with a rest.
      for (const std::size_t count : {7, 64, 459})
        flow.expect_tensor_gradient(fused, count, at::kCPU);
    }
  }
  use_threads(0);
}

// Parameters of size 3 make slopes from 1/1000 to 1000, and bring the cubic's limit into play.
TEST(Kernels, SteepSplinesRiseInvertAndAreNormalised) {
  constexpr std::size_t count = 1 << 16;
  for (const auto kind : {SplineKind::rational_quadratic, SplineKind::cubic}) {
    const Transform spline{.kind = Coupling::spline, .bins = 5, .spline = kind};
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
      std::vector<float> parameters, x(count), log_dets(count);
      for (const float own : normals(spline.parameters(), seed, 3)) {
        parameters.insert(parameters.end(), count, own);
      }
      for (std::size_t i = 0; i < count; ++i) x[i] = 8 * (static_cast<float>(i) + 0.5F) / count - 4;
      const auto map = [&](Direction direction, std::vector<float> values) {
        transform_values(spline, direction, parameters.data(), count, values.data(),
                         log_dets.data(), count);
        return values;
      };
      const auto back = exact(map(Direction::to_data, map(Direction::to_latent, x)));
      const auto y = exact(map(Direction::to_latent, x)), slopes = exact(log_dets).exp();
      EXPECT_GT(y.diff().min().item<double>(), -2e-6);
      EXPECT_NEAR(slopes.mean().item<double>(), 1, 0.01);
      // Where the map is flat, rounding y costs 1 / slope in x.
      EXPECT_LT(((back - exact(x)).abs() * slopes.clamp_max(1)).max().item<double>(), 2e-5);
    }
  }
}

TEST(Kernels, PerceptronMatchesLibTorch) {
  const auto layout = lay_out_mlp(7, std::vector<std::size_t>{33, 2}, Activation::silu);
  const auto parameters = normals(layout.back().end(), 1, 0.5), inputs = normals(7 * 45, 2);
  EXPECT_LT(distance(exact(Mlp(layout, parameters).evaluate(inputs)),
                     run_mlp(layout, exact(parameters), exact(inputs, 7))),
            2e-5);
}

}  // namespace
}  // namespace unsmear::test

#include "unsmear/baselines/losses.hpp"

#include <ATen/TensorOperators.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <set>

#include "support/random_flow.hpp"
#include "unsmear/baselines/mmd_loss.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear::test {
namespace {

at::Tensor random_rows(std::int64_t rows, std::int64_t width, std::uint64_t seed,
                       double scale = 1) {
  return view_of(normals(rows * width, seed, scale)).view({rows, width}).clone();
}

double largest(const at::Tensor& tensor) { return tensor.abs().max().item<double>(); }

TEST(Mmd, FusedValueAndGradientMatchTheMatrixForm) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const auto shape : {MmdKernel::gaussian, MmdKernel::breit_wigner}) {
      for (const std::int64_t width : {1, 5}) {
        const SummedKernel kernel{shape, {0.4, 3}};
        const auto x = random_rows(77, width, 1, 1.5).requires_grad_(),
                   y = random_rows(77, width, 2);
        const auto weights =
            width == 1 ? at::Tensor() : conditional_pair_weights(random_rows(77, 2, 3), 0.01);
        const auto exact = x.detach().to(at::kDouble).requires_grad_();
        const auto fused = mmd_loss(kernel, x, y, weights);
        const auto plain = mmd_loss(kernel, exact, y.to(at::kDouble), weights);
        (fused + plain).backward();
        EXPECT_NEAR(fused.item<double>(), plain.item<double>(), 1e-5);
        EXPECT_LT(largest(x.grad() - exact.grad()), 1e-4 * largest(exact.grad()));
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

// For unit normals a distance d apart, ⟨k⟩ = σ / √(σ² + 2) exp(−d² / 2(σ² + 2)).
TEST(Mmd, HasTheExpectationOfTwoNormals) {
  const auto x = normals(6000, 1);
  auto y = normals(6000, 2);
  EXPECT_NEAR(squared_mmd({MmdKernel::gaussian, {1}}, x, y, 1), 0, 5e-4);
  for (float& value : y) value += 2;
  EXPECT_NEAR(squared_mmd({MmdKernel::gaussian, {1}}, x, y, 1),
              2 / std::sqrt(3) * (1 - std::exp(-4.0 / 6)), 0.025);
  EXPECT_EQ(squared_mmd({MmdKernel::gaussian, {1}}, std::array{1.0F}, std::array{5.0F}, 1), 0);
}

TEST(Mmd, ConditionalWeightsAreTheMatrixProduct) {
  const auto c = random_rows(40, 3, 1).to(at::kDouble);
  const auto kernel = ((c.unsqueeze(0) - c.unsqueeze(1)).square().sum(2) / -3).exp();
  const auto inverse = (kernel + (c.new_ones({40}) * 40 * 3 * 0.02).diag()).inverse();
  const auto product = inverse.mm(kernel).mm(inverse);
  EXPECT_LT(largest(conditional_pair_weights(c, 0.02) - product / product.sum()), 1e-10);
}

TEST(Mmd, OnlyTheConditionalOneSeesThatSamplesIgnoreTheirCondition) {
  const SummedKernel kernel{MmdKernel::gaussian, {1}};
  const auto c = random_rows(500, 1, 1), truth = c + random_rows(500, 1, 2, 0.3);
  const auto weights = conditional_pair_weights(c, 0.01);
  const auto right = [&](std::uint64_t seed) { return c + random_rows(500, 1, seed, 0.3); };
  const auto blind = [&](std::uint64_t seed) { return random_rows(500, 1, seed, std::sqrt(1.09)); };
  EXPECT_NEAR(mmd_loss(kernel, blind(3), truth).item<double>(), 0, 0.01);
  EXPECT_NEAR(conditional_mmd_loss(kernel, right(3), right(4), truth, weights).item<double>(), 0,
              0.05);
  EXPECT_GT(conditional_mmd_loss(kernel, blind(3), blind(4), truth, weights).item<double>(), 0.15);
}

// With many conditions the weights off the diagonal are mostly negative.
TEST(Mmd, TheConditionalOneIsLeastForTheTrueDistribution) {
  const auto weights = conditional_pair_weights(random_rows(512, 16, 1), 0.001);
  const auto loss = [&](double shift, double width) {
    return conditional_mmd_loss({MmdKernel::gaussian, {1}}, shift + random_rows(512, 1, 2, width),
                                shift + random_rows(512, 1, 3, width), random_rows(512, 1, 4),
                                weights)
        .item<double>();
  };
  EXPECT_LT(loss(0, 1), std::min({loss(1.5, 1), loss(0, 0.1), loss(0, 4)}));
}

TEST(Layouts, EveryCoordinateIsMoved) {
  for (const auto split : {Split::all_in_one, Split::real_nvp}) {
    for (std::size_t features = 1; features < 14; ++features) {
      for (std::size_t blocks = 2; blocks < 6; ++blocks) {
        std::set<std::size_t> moved;
        const NetworkSpec network{.blocks = blocks,
                                  .hidden = std::vector<std::size_t>(),
                                  .conditioning = std::vector<std::size_t>(),
                                  .split = split};
        for (const auto& block : lay_out_flow(network, features, 1).blocks)
          moved.insert(block.moved.begin(), block.moved.end());
        EXPECT_EQ(moved.size(), features);
      }
    }
  }
}

}  // namespace
}  // namespace unsmear::test

#include <ATen/TensorOperators.h>
#include <gmock/gmock.h>

#include "support/random_flow.hpp"
#include "unsmear/base/errors.hpp"
#include "unsmear/gpu/gpu.hpp"
#include "unsmear/tag/decorrelation.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear::test {
namespace {

// A build without CUDA runs the GPU's kernel on the CPU.
#ifdef UNSMEAR_EMULATED
constexpr auto kernel_device = at::kCPU;
#else
constexpr auto kernel_device = at::kCUDA;
#endif

TEST(CorrelationLoss, TheGpuFindsTheCpusValueAndGradient) {
  try {
    gpu::open(0);
  } catch (const InputError& absent) {
    GTEST_SKIP() << absent.what();
  }
  constexpr std::int64_t events = 300;
  const auto drawn = view_of(normals(4 * events, 1)).clone().view({events, 4});
  const auto scores = (drawn.select(1, 0) + drawn.select(1, 1).square()).requires_grad_();
  const auto counted = (drawn.select(1, 3) > 0).to(at::kFloat);
  for (const std::int64_t width : {1, 2}) {
    for (const auto& shares : {counted / counted.sum(), counted * 0}) {
      const auto with_gradient = [&](auto correlation, at::Device on) {
        scores.mutable_grad().reset();
        const auto value =
            correlation(scores.to(on), drawn.narrow(1, 1, width).to(on), shares.to(on)).cpu();
        (value + 0 * scores.sum()).backward();
        return std::pair(value.detach(), scores.grad());
      };
      const auto [expected, slopes] = with_gradient(correlation_on_cpu, at::kCPU);
      const auto [value, gradient] = with_gradient(correlation_on_gpu, kernel_device);
      EXPECT_TRUE(value.allclose(expected, 1e-4, 0));
      EXPECT_TRUE(gradient.allclose(slopes, 1e-3, 1e-7));
    }
  }
}

}  // namespace
}  // namespace unsmear::test

// The GPU's kernels against the CPU's. A build without CUDA emulates the GPU, and then runs all of
// their code but the tensor cores' product.

#include <ATen/TensorOperators.h>
#include <gmock/gmock.h>

#include <thread>

#include "support/random_flow.hpp"
#include "support/stored_models.hpp"
#include "train/encoded_flow.hpp"
#include "unsmear/base/errors.hpp"
#include "unsmear/gpu/gpu.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/train/tensor_networks.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear::test {
namespace {

#ifdef UNSMEAR_EMULATED
constexpr bool is_emulated = true;
#else
constexpr bool is_emulated = false;
#endif

/// The largest of |a − b| / (scale + |b|). It is NaN if any value is.
double deviation(const std::vector<float>& a, const std::vector<float>& b, double scale = 1) {
  return ((view_of(a) - view_of(b)).abs() / (view_of(b).abs() + scale)).max().item<double>();
}

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      gpu = gpu::open(0);
    } catch (const InputError& absent) {
      GTEST_SKIP() << absent.what();
    }
  }

  /// The points and their log densities, one after the other.
  static std::vector<float> mapped(const Flow& flow, Direction direction, std::size_t events,
                                   std::size_t repeats) {
    const auto& layout = flow.layout();
    // Wide enough that some lie beyond the splines.
    auto points = normals(events * repeats * layout.features, 2, 2);
    std::vector<float> densities(events * repeats);
    flow.map(direction, normals(events * layout.conditions, 3), repeats, points, densities);
    points.insert(points.end(), densities.begin(), densities.end());
    return points;
  }

  void expect_same_gradient(const FlowLayout& layout, std::size_t count) const {
    const auto points = normals(100 * layout.features, 2, 2),
               conditions = normals(100 * layout.conditions, 3);
    std::vector<std::int64_t> rows(count);
    Random random(4);
    for (auto& row : rows) row = static_cast<std::int64_t>(random.below(100));
    const auto run = [&](const Objective& objective, at::Device where) {
      const auto leaf = view_of(random_parameters(layout, 1)).to(where).clone().requires_grad_();
      const Rows batch{rows, indices(rows, where)};
      const auto loss = objective.loss(leaf, batch);
      (3 * loss).backward();
      EXPECT_EQ(objective.loss(leaf.detach(), batch).item<float>(), loss.item<float>());
      return std::pair(loss.item<double>(), leaf.grad().cpu());
    };
    const auto [expected, expected_gradient] =
        run(fused_flow_objective(layout, points, conditions), at::kCPU);
    const auto [loss, gradient] =
        run(gpu_flow_objective(layout, points, conditions, device).value(), device);
    EXPECT_NEAR(loss, expected, 1e-5 * expected);
    EXPECT_LT((gradient - expected_gradient).abs().max().item<double>(),
              2e-4 * expected_gradient.abs().max().item<double>());
  }

  std::unique_ptr<Accelerator> gpu;
  at::Device device = is_emulated ? at::kCPU : at::kCUDA;
};

class AnyFlowOnGpu : public OnGpu, public testing::WithParamInterface<FlowLayout> {};

TEST_P(AnyFlowOnGpu, MapsAsTheCpuDoes) {
  const Flow flow(GetParam(), random_parameters(GetParam(), 1));
  for (const auto direction : {Direction::to_latent, Direction::to_data}) {
    const std::size_t events = is_emulated ? 5 : 57;
    EXPECT_LT(
        deviation(mapped(flow.on(*gpu), direction, events, 3), mapped(flow, direction, events, 3)),
        2e-4);
  }
}

TEST_P(AnyFlowOnGpu, HasTheCpusLossAndGradient) {
  if (!can_fuse(GetParam())) GTEST_SKIP() << "It is not fused.";
  expect_same_gradient(GetParam(), is_emulated ? 11 : 171);
}

INSTANTIATE_TEST_SUITE_P(Kernels, AnyFlowOnGpu, testing::ValuesIn(every_kind_of_flow()));

TEST_F(OnGpu, EverySizeOfTileHasTheSameGradient) {
  for (const std::size_t count :
       is_emulated ? std::vector{1, 43, 75} : std::vector{1, 1500, 3001, 20003}) {
    expect_same_gradient(odd_flow(Coupling::affine_spline, 5, 3), count);
  }
}

TEST_F(OnGpu, FusedGradientReachesTheEncoders) {
  for (const bool has_conditioner : {false, true}) {
    SCOPED_TRACE(has_conditioner);
    const EncodedFlow flow(has_conditioner);
    const auto fused =
        gpu_flow_objective(flow.layout, flow.points, flow.conditions, device, flow.encoders);
    // These reach every size of tile, and leave the last one partly empty.
    for (const std::size_t count :
         is_emulated ? std::vector{11, 43, 75} : std::vector{171, 3001, 20003})
      flow.expect_tensor_gradient(fused.value(), count, device);
  }
}

TEST_F(OnGpu, APointsResultDoesNotDependOnItsBatchOrThread) {
  const auto layout = odd_flow(Coupling::affine_spline, 5, 3);
  const auto flow = Flow(layout, random_parameters(layout, 1)).on(*gpu);
  // These reach every size of tile, and on a real GPU the end of a call's memory too.
  const std::vector<std::size_t> counts{1, 20, is_emulated ? 300U : 50000U};
  std::vector<std::vector<float>> results(counts.size());
  {
    std::vector<std::jthread> threads;
    threads.reserve(counts.size());
    for (std::size_t i = 0; i < counts.size(); ++i) {
      threads.emplace_back([&, i] { results[i] = mapped(flow, Direction::to_data, counts[i], 7); });
    }
  }
  for (std::size_t i = 0; i + 1 < counts.size(); ++i) {
    const auto shared = static_cast<std::ptrdiff_t>(counts[i] * 7 * layout.features);
    EXPECT_TRUE(
        std::equal(results[i].begin(), results[i].begin() + shared, results.back().begin()));
  }
  const Flow on_cpu(layout, flow.parameters());
  EXPECT_LT(deviation(results.back(), mapped(on_cpu, Direction::to_data, counts.back(), 7)), 1e-3);
}

TEST_F(OnGpu, ABrokenPointSpoilsNoOther) {
  const auto layout = chain_flow();
  const auto flow = Flow(layout, random_parameters(layout, 1)).on(*gpu);
  const auto conditions = normals(4 * layout.conditions, 3);
  auto whole = normals(4 * layout.features, 2), broken = whole;
  broken[0] = NAN;
  broken[layout.features] = INFINITY;
  std::vector<float> densities(4);
  flow.map(Direction::to_latent, conditions, 1, whole);
  flow.map(Direction::to_latent, conditions, 1, broken, densities);
  EXPECT_FALSE(std::isfinite(densities[0]) || std::isfinite(densities[1]));
  EXPECT_TRUE(std::equal(whole.begin() + 6, whole.end(), broken.begin() + 6));
}

TEST_F(OnGpu, EvaluatesPerceptronsAsTheCpuDoes) {
  for (const auto& widths : {std::vector<std::size_t>{3}, {133, 20, 2}}) {
    const auto layout = lay_out_mlp(7, widths, Activation::silu);
    const Mlp network(layout, normals(layout.back().end(), 1, 0.3));
    const auto inputs = normals(7 * 45, 2);
    EXPECT_LT(deviation(network.on(*gpu).evaluate(inputs), network.evaluate(inputs)), 2e-5);
    EXPECT_TRUE(network.on(*gpu).evaluate({}).empty());
  }
}

TEST_F(OnGpu, EveryKindOfModelDrawsTheCpusSamples) {
  const auto toy = toy_zw(is_emulated ? 2 : 40, 1);
  for (const char* kind : {"unfold", "jets", "fold", "generate", "inn", "gan", "vae"}) {
    const auto results = [&](const Model& model) {
      std::vector<float> values;
      for (std::size_t e = 0; e < toy.size(); ++e) {
        const auto given = conditions(model, toy, e);
        const auto samples = model.unfold(given, {.samples = 3, .event = e}).samples;
        for (const auto& sample : samples)
          values.insert(values.end(), sample.row().begin(), sample.row().end());
        if (!model.parts().has_density() || samples.empty()) continue;
        values.push_back(static_cast<float>(model.log_density(samples[0], given)));
      }
      return values;
    };
    const auto model = Model::load(stored(kind));
    const auto expected = results(model), found = results(model.on(*gpu));
    EXPECT_LT(deviation(found, expected, 10), 1e-3) << kind;
    EXPECT_NE(found, expected) << kind << " has stayed on the CPU";
  }
}

TEST_F(OnGpu, DrawsTheCpusNormalNumbers) {
  const std::array<std::int64_t, 1> key{17};
  for (const std::int64_t count : {1, 512, 1027}) {
    const auto own_key = indices(key, device), drawn = own_key.new_empty({count}, at::kFloat);
    gpu::draw_normal(Random(5), own_key.const_data_ptr<std::int64_t>(), drawn.data_ptr<float>(),
                     count, nullptr);
    EXPECT_LT(deviation(to_vector(drawn),
                        to_vector(keyed_normals(Random(5), indices(key, at::kCPU), count))),
              1e-5);
  }
}

TEST_F(OnGpu, LayersBeyondItsMemoryAreRefusedOrTrainedByTensors) {
  const auto layout = lay_out_flow(
      {1, Coupling::affine, 5, std::vector<std::size_t>{9000}, std::vector<std::size_t>{}}, 1, 1);
  const Flow flow(layout, random_parameters(layout, 1));
  EXPECT_THAT([&] { return flow.on(*gpu); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("use --device cpu")));
  EXPECT_FALSE(gpu_flow_objective(layout, normals(4, 1), normals(4, 2), device).has_value());
}

}  // namespace
}  // namespace unsmear::test

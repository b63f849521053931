// The fused attention against tensor operations, and the reconstruction's losses against their
// difference quotients.

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <gmock/gmock.h>

#include "support/random_assignment.hpp"
#include "support/toy_chains.hpp"
#include "unsmear/train/reconstruction_losses.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear::test {
namespace {

at::Tensor attention_in_tensors(const AttentionShape& shape, const at::Tensor& parameters,
                                const ObjectFeatures& event) {
  const auto networks = shape.networks();
  const auto run = [&](std::size_t i, const at::Tensor& inputs) {
    const auto first = static_cast<std::int64_t>(networks[i].front().offset);
    return run_mlp(networks[i],
                   parameters.slice(0, first, static_cast<std::int64_t>(networks[i].back().end())),
                   inputs);
  };
  const auto n = static_cast<std::int64_t>(event.count),
             heads = static_cast<std::int64_t>(shape.heads);
  std::vector<std::int64_t> pairs;
  for (std::size_t i = 0; i < event.count * event.count; ++i) {
    const auto [low, high] = std::minmax({i / event.count, i % event.count});
    pairs.push_back(static_cast<std::int64_t>(pairs_among(high) + low));
  }
  auto states = run(0, view_of(event.objects).view({n, -1}));
  const auto biases =
      run(1, table(event.pairs, pairs_among(event.count), shape.pair_features, at::kCPU))
          .index_select(0, indices(pairs, at::kCPU).clone())
          .view({n, n, -1, heads});
  for (std::size_t layer = 0; layer < shape.layers; ++layer) {
    const auto parts = run(2 + 2 * layer, states).view({n, 3, heads, -1}).permute({1, 2, 0, 3});
    const auto scores =
        parts[0].bmm(parts[1].transpose(1, 2)) / std::sqrt(static_cast<double>(parts.size(3))) +
        biases.select(2, static_cast<std::int64_t>(layer)).permute({2, 0, 1});
    const auto means = scores.softmax(2).bmm(parts[2]).transpose(0, 1).reshape({n, -1});
    states = states + run(3 + 2 * layer, at::cat({states, means}, 1));
  }
  return states;
}

TEST(Attention, GivesTheValuesAndGradientsOfTensorOperations) {
  const AttentionShape shape{
      .features = 5, .pair_features = 3, .width = 12, .heads = 3, .layers = 2};
  const auto values = random_parameters(shape.blocks().back().end(), 1);
  std::vector<ObjectFeatures> events;
  std::vector<std::vector<float>> outer;
  for (const std::size_t count : {3, 1, 7, 4}) {
    events.push_back({count, random_parameters(5 * count, count, 1),
                      random_parameters(3 * pairs_among(count), 10 + count, 1)});
    outer.push_back(random_parameters(12 * count, 20 + count, 1));
  }
  std::vector<const ObjectFeatures*> batch(events.size());
  std::ranges::transform(events, batch.begin(), [](const auto& own) { return &own; });
  PackedAttention network(shape);
  network.pack(values.data());
  AttentionTape tape(network);
  std::vector<std::vector<float>> states(events.size());
  tape.forward(batch, states);
  std::vector<float> gradient(values.size() + lanes);
  tape.backward(outer, gradient.data());
  gradient.resize(values.size());

  const auto parameters = view_of(values).clone().requires_grad_();
  for (std::size_t e = 0; e < events.size(); ++e) {
    const auto expected = attention_in_tensors(shape, parameters, events[e]).flatten();
    EXPECT_THAT(states[e], testing::Pointwise(testing::FloatNear(1e-4), to_vector(expected)));
    expected.dot(view_of(outer[e])).backward();
  }
  EXPECT_THAT(gradient, testing::Pointwise(testing::FloatNear(2e-3), to_vector(parameters.grad())));
}

/// Compares the gradient along a random direction within each of the blocks.
void expect_gradient(const RowsLoss& loss, const ParameterBlocks& blocks, std::size_t events) {
  std::vector<std::int64_t> rows(events);
  std::iota(rows.begin(), rows.end(), 0);
  const auto values = random_parameters(blocks.back().end(), 5, 0.2),
             direction = random_parameters(values.size(), 6, 1);
  std::vector<float> gradient(values.size() + lanes);
  const double at_start = loss(values.data(), rows, gradient.data());
  EXPECT_EQ(loss(values.data(), rows, nullptr), at_start);
  double largest = 0;
  for (const auto& block : blocks) {
    constexpr float step = 2e-3F;
    auto up = values, down = values;
    double expected = 0;
    for (std::size_t i = block.offset; i < block.end(); ++i) {
      up[i] += step * direction[i];
      down[i] -= step * direction[i];
      expected += gradient[i] * direction[i];
    }
    const double quotient =
        (loss(up.data(), rows, nullptr) - loss(down.data(), rows, nullptr)) / (2 * step);
    EXPECT_NEAR(quotient, expected, 5e-3 + 5e-3 * std::abs(expected)) << block.name;
    largest = std::max(largest, std::abs(expected));
  }
  EXPECT_GT(largest, 0.5);
}

TEST(ReconstructionLosses, HaveTheGradientsThatTheyState) {
  constexpr std::size_t events = 40;
  const ToyChains toy(toy_tops(1));
  std::vector<RecoObjects> recos;
  std::vector<Assignment> truths;
  recos.reserve(events);
  truths.reserve(events);
  for (std::size_t e = 0; e < events; ++e) {
    truths.push_back(match_truth(toy.chains, recos.emplace_back(toy.reco(e)), toy.events.truth[e])
                         .event.objects);
  }
  const auto network = random_assignment_network(toy.chains, recos[0]);
  auto blocks = blocks_of(network.scorer.layout());
  append_blocks(blocks, network.inputs.shape.blocks());
  expect_gradient(
      assignment_loss(toy.chains, network.inputs, network.scorer.layout(), toy.events.reco, truths),
      blocks, events);

  const AssignmentTrees trees(toy.chains, &network, recos);
  Shortlists lists;
  for (std::size_t e = 0; e < events; ++e)
    lists.add(toy.chains, trees.shortlist(e), trees.best(e).objects);
  const Ranker& ranker = network.ranker.value();
  expect_gradient(
      ranker_loss(toy.chains, ranker.scaler, ranker.network.layout(), toy.events.reco, lists),
      blocks_of(ranker.network.layout()), events);

  const auto layout = lay_out_mlp(3, Indices{8, 1}, Activation::silu);
  const auto features = random_parameters(events * correction_rows * 3, 7, 2);
  expect_gradient(correction_loss(layout, features, 0.05), blocks_of(layout), events);
}

TEST(ReconstructionLosses, TheTrainedAssignmentIsTheOneThatIsDrawn) {
  const ToyChains toy(toy_tops(0));
  const std::array recos{toy.reco(0)};
  auto network = random_assignment_network(toy.chains, recos[0]);
  network.ranker.reset();
  const std::array<Assignment, 1> truth{
      match_truth(toy.chains, recos[0], toy.events.truth[0]).event.objects};
  auto parameters = network.scorer.parameters();
  std::ranges::copy(network.attention_parameters(), std::back_inserter(parameters));
  const auto loss =
      assignment_loss(toy.chains, network.inputs, network.scorer.layout(), toy.events.reco, truth);
  EXPECT_NEAR(loss(parameters.data(), std::array<std::int64_t, 1>{0}, nullptr),
              -AssignmentTrees(toy.chains, &network, recos).score({0}, truth)[0].log_probability,
              1e-4);
}

}  // namespace
}  // namespace unsmear::test

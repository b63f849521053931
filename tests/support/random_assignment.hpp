#pragma once

#include "unsmear/reconstruction/assignment_network.hpp"

namespace unsmear::test {

inline std::vector<float> random_parameters(std::size_t count, std::uint64_t seed,
                                            double size = 0.3) {
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(size * random.normal());
  return values;
}

inline Scaler no_scaling(std::size_t width) {
  return {std::vector<float>(width), std::vector<float>(width, 0.5F)};
}

/// Returns small networks with random weights, for events like this one.
inline AssignmentNetwork random_assignment_network(const DecayChains& chains,
                                                   const RecoObjects& reco) {
  const auto objects = describe_objects(chains, reco);
  const RoleOptions role(chains, reco, reco.fixed, 0);
  const AttentionShape shape{objects.objects.size() / objects.count,
                             objects.pairs.size() / pairs_among(objects.count), 8, 2, 2};
  const AssignmentInputs inputs{shape, no_scaling(shape.features), no_scaling(shape.pair_features),
                                no_scaling(role.features.size() / role.objects.size())};
  const auto perceptron = [](std::size_t width, std::uint64_t seed) {
    const auto layout = lay_out_mlp(width, Indices{8, 1}, Activation::silu);
    return Mlp(layout, random_parameters(layout.back().end(), seed));
  };
  AssignmentNetwork network(inputs, random_parameters(shape.blocks().back().end(), 1),
                            perceptron(inputs.scorer_width(), 2));
  std::vector<float> whole;
  describe_assignment(chains, reco, reco.fixed, whole);
  const std::size_t width = whole.size() / chains.roots.size();
  network.ranker = Ranker{{no_scaling(width), perceptron(width, 3)}, 2, 0.5};
  return network;
}

}  // namespace unsmear::test

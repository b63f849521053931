#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "unsmear/mapping/quantile_map.hpp"
#include "unsmear/measure/attribute_density.hpp"
#include "unsmear/measure/cut_maps.hpp"
#include "unsmear/measure/missing_density.hpp"
#include "unsmear/measure/object_sources.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/nn/scaler.hpp"

namespace unsmear {

/// The coordinates of an object of one kind of source: η and φ less the anchor's, and log pT less a
/// guess that depends on that direction. The cuts and the order in pT hold by construction.
struct SourceMapping {
  /// The direction's two coordinates, η, the other guesses and the limits of pT.
  static constexpr std::size_t hints = 5 + ObjectSource::guesses;

  std::size_t guess = 0;
  double offset = 0;  ///< The offset of log pT from that guess.
  std::array<double, 3> softness{1, 1, 1};
  std::array<QuantileMap, 3> maps;
  Scaler hint_scaler;
  /// Whether the direction is the log of the distance from the anchor, and the angle about it.
  bool is_polar = false;
  /// Where the anchor decays into this object and one more, φ is straightened by `AzimuthWindow`.
  std::optional<SecondProduct> second_product;

  /// Returns the coordinates before the quantile maps. `slope` is multiplied by their Jacobian.
  [[nodiscard]] std::array<double, 3> residuals(
      const ObjectSource& source, const Momentum& object, double& slope,
      std::array<double, ObjectSource::guesses>& guesses) const;

  /// Writes the three coordinates and the unscaled hints, and returns the log of the Jacobian from
  /// (η, φ, log pT).
  double encode(const ObjectSource& source, const Momentum& object, float* point,
                float* hint) const;

  [[nodiscard]] Momentum decode(const ObjectSource& source, const float* point) const;
};

/// The density of an object of one kind of source. Without the flows it is that of the marginals.
struct SourceDensity {
  SourceMapping mapping;
  std::optional<Flow> direction;  ///< Given the source's inputs.
  std::optional<Flow> momentum;   ///< Given those and the hints.
  AttributeDensity attributes;    ///< Given `SourceRows::attribute_inputs`.
};

/// Some sources of a table and their objects, as the two flows take them.
struct SourceRows {
  SourceRows(const SourceMapping& mapping, const SourceTable& table,
             std::span<const std::size_t> sources, std::span<const Momentum* const> objects);

  /// Returns the hinted inputs and the momentum's coordinate, which no flow may have mapped yet.
  [[nodiscard]] std::vector<float> attribute_inputs() const;
  [[nodiscard]] AttributeQuestions questions(std::span<const AttributeBins> attributes,
                                             std::span<const Momentum* const> objects) const;

  std::vector<float> directions, inputs, momenta, hinted_inputs;
  std::vector<double> log_dets;
};

/// p(next object | parton event, earlier objects) for one entry of [reco]: a mixture over sources.
struct GroupDensity {
  Scaler scaler;
  std::vector<SourceDensity> kinds;
  std::optional<Mlp> gate;  ///< The logit of each source. Without it all are equally likely.

  /// Returns log P(source), for a table whose inputs are scaled.
  [[nodiscard]] std::vector<double> log_priors(const SourceTable& table) const;

  /// Returns log P(source) p(η, φ, log pT, attributes | source). `objects` has one entry for each
  /// set, which is null where the collection ended.
  [[nodiscard]] std::vector<double> log_terms(const SourceTable& table,
                                              std::span<const Momentum* const> objects) const;
};

/// The sets of a group's objects in some pairs, and of each collection's end.
struct GroupSets {
  GroupSets(const Topology& topology, std::size_t group, std::span<const EventPair> pairs);

  SourceTable table;
  std::vector<const Momentum*> objects;
  Indices pairs;  ///< The index of each set's pair.
};

/// The transfer function p(reco | partons) of selected events, object by object. Each object's
/// density is summed over its sources, so no object is ever matched to a parton. It integrates to 1
/// in the measure Π d³p / 2|p|, summed over the collections' sizes and the attributes' bins, and
/// in d²pT for a missing pT.
struct Transfer {
  std::vector<GroupDensity> groups;
  std::optional<MissingDensity> missing;

  /// The reco events must lie within the topology's limits.
  [[nodiscard]] std::vector<double> log_density(const Topology& topology,
                                                std::span<const EventPair> pairs) const;

  /// Returns one reco event for each parton event and stream.
  [[nodiscard]] std::vector<RecoEvent> sample(const Topology& topology,
                                              std::span<const PartonEvent> partons,
                                              std::span<Random> streams) const;

  /// Samples `count` events, on all threads. `given(i)` is the parton event and the stream of event
  /// i, and `take(i, reco)` receives its result.
  void sample_in_parallel(const Topology& topology, std::size_t count,
                          const std::function<std::pair<PartonEvent, Random>(std::size_t)>& given,
                          const std::function<void(std::size_t, const RecoEvent&)>& take) const;

  /// Returns the transfer with weights drawn from the Bayesian networks.
  [[nodiscard]] Transfer sampled(Random random) const;

  template <class Visit>
  void for_each_network(const Visit& visit) {
    for (auto& group : groups) {
      if (group.gate) visit(*group.gate);
      for (auto& kind : group.kinds) {
        if (kind.direction) visit(*kind.direction);
        if (kind.momentum) visit(*kind.momentum);
        if (kind.attributes.network) visit(*kind.attributes.network);
      }
    }
    if (missing && missing->flow) visit(*missing->flow);
  }
};

}  // namespace unsmear

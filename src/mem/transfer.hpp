#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "unsmear/events/quantile_map.hpp"
#include "unsmear/mem/azimuth_window.hpp"
#include "unsmear/mem/origins.hpp"
#include "unsmear/mem/scaler.hpp"
#include "unsmear/runtime/networks.hpp"

namespace unsmear {

/// The coordinates of an object of one kind of origin: η and φ less the anchor's, and log pT less a
/// guess that depends on that direction. The cuts and the order in pT hold by construction.
struct OriginChart {
  /// The direction's two coordinates, η, the other guesses and the limits of pT.
  static constexpr std::size_t hints = 5 + Origin::guesses;

  std::size_t guess = 0;
  double offset = 0;  ///< Of log pT from that guess.
  std::array<double, 3> softness{1, 1, 1};
  std::array<QuantileMap, 3> maps;
  Scaler hint_scaler;
  /// Whether the direction is the log of the distance from the anchor, and the angle about it.
  bool is_polar = false;
  /// Where the anchor decays into this object and one more, φ is straightened by `AzimuthWindow`.
  std::optional<SecondProduct> second_product;

  /// The coordinates before the quantile maps. `slope` is multiplied by their Jacobian.
  [[nodiscard]] std::array<double, 3> residuals(const Origin& origin, double eta_max,
                                                const Momentum& object, double& slope,
                                                std::array<double, Origin::guesses>& guesses) const;

  /// Writes the three coordinates and the unscaled hints, and returns the log of the Jacobian from
  /// (η, φ, log pT).
  double encode(const Origin& origin, double eta_max, const Momentum& object, float* point,
                float* hint) const;

  [[nodiscard]] Momentum decode(const Origin& origin, double eta_max, const float* point) const;
};

/// The density of an object of one kind of origin. Without the flows it is that of the marginals.
struct OriginDensity {
  OriginChart chart;
  std::optional<Flow> direction;  ///< Given the origin's inputs.
  std::optional<Flow> momentum;   ///< Given those and the hints.
};

/// Some origins of a table and their objects, as the two flows take them.
struct OriginRows {
  OriginRows(const OriginChart& chart, const OriginTable& table, double eta_max,
             std::span<const std::size_t> origins, std::span<const Momentum* const> objects);

  std::vector<float> directions, inputs, momenta, hinted_inputs;
  std::vector<double> log_slopes;
};

/// p(next object | hard event, earlier objects) for one entry of [reco]: a mixture over origins.
struct GroupDensity {
  Scaler scaler;
  std::vector<OriginDensity> kinds;
  std::optional<Mlp> gate;  ///< The logit of each origin. Without it all are equally likely.

  /// log P(origin), for a table whose inputs are scaled.
  [[nodiscard]] std::vector<double> log_priors(const OriginTable& table) const;

  /// log P(origin) p(η, φ, log pT | origin). `objects` has one entry for each set, which is null
  /// where the collection ended.
  [[nodiscard]] std::vector<double> log_terms(const OriginTable& table, double eta_max,
                                              std::span<const Momentum* const> objects) const;
};

/// A hard event and a reco event.
struct Pair {
  Hard hard;
  const Observed* reco;
};

/// The sets of a group's objects in some pairs, and of each collection's end.
struct GroupSets {
  GroupSets(const Topology& topology, std::size_t group, std::span<const Pair> pairs);

  OriginTable table;
  std::vector<const Momentum*> objects;
  Indices pairs;  ///< For each set.
};

/// The transfer function p(reco | hard) of selected events, object by object. Each object's density
/// is summed over its origins, so no object is ever matched to a parton. It integrates to 1 in the
/// measure Π d³p / 2|p|, summed over the collections' sizes.
struct Transfer {
  std::vector<GroupDensity> groups;

  /// The reco events must lie within the topology's limits.
  [[nodiscard]] std::vector<double> log_density(const Topology& topology,
                                                std::span<const Pair> pairs) const;

  /// One reco event for each hard event and stream.
  [[nodiscard]] std::vector<Observed> sample(const Topology& topology, std::span<const Hard> hard,
                                             std::span<Random> streams) const;

  /// The same for `count` events, on all threads. `given(i)` is the hard event and the stream of
  /// event i, and `take(i, reco)` receives its result.
  void sample_in_parallel(const Topology& topology, std::size_t count,
                          const std::function<std::pair<Hard, Random>(std::size_t)>& given,
                          const std::function<void(std::size_t, const Observed&)>& take) const;

  /// With weights drawn from the Bayesian networks.
  [[nodiscard]] Transfer sampled(Random random) const;
};

}  // namespace unsmear

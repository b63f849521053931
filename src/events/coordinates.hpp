#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/events/chart.hpp"
#include "unsmear/events/dealing.hpp"
#include "unsmear/events/features.hpp"
#include "unsmear/events/paired_sample.hpp"
#include "unsmear/events/quantile_map.hpp"
#include "unsmear/events/sentinels.hpp"
#include "unsmear/events/thresholds.hpp"
#include "unsmear/events/whitening.hpp"

namespace unsmear {

/// All that stands between rows and the flow: the chart, then residuals to the reco event, then a
/// map of any bounded range onto the whole line, then quantile maps. In double precision.
/// Cartesian coordinates have a whitening in place of the residuals and quantile maps.
///
/// With a `dealing`, every `reco_row` below is a view, and every truth row is mirrored like it.
struct Coordinates {
  struct Target {
    Axis axis;
    bool residual = false;  ///< Taken relative to what the reco event suggests.
    QuantileMap map;
  };
  struct Condition {
    Feature feature;
    bool may_be_missing = false;
    QuantileMap map;
  };

  static Coordinates fit(const Analysis& analysis, const PairedSample& sample);

  /// Cartesian coordinates that lack their whitening, which is to be fitted to `unwhitened`.
  static Coordinates cartesian(const Analysis& analysis, const PairedSample& sample);
  [[nodiscard]] std::vector<double> unwhitened(const PairedSample& sample) const;
  /// The Cartesian points of truth rows, with their particles in the order in which they come.
  [[nodiscard]] std::vector<float> cartesian_points(std::span<const double> rows) const;

  Side truth;
  Side reco;
  Chart chart;
  Indices azimuth;  ///< Angles that are not residuals count from the azimuth of this sum.
  std::vector<Target> targets;
  std::vector<Condition> conditions;
  /// The conditions end with `member_features` for each member of sets of these sizes.
  Indices sets;
  Dealing dealing;
  Side dealt;  ///< `dealing.view_side(reco)`, where that is active.
  Whitening whitening;
  std::vector<Sentinel> sentinels;  ///< Each has a condition that tells of it.
  /// Of the truth as it is written. `decode` does not apply them.
  std::vector<Threshold> thresholds;

  [[nodiscard]] bool is_cartesian() const { return whitening.size() > 0; }

  [[nodiscard]] const Side& view_side() const { return dealing.is_active() ? dealt : reco; }

  /// Writes the flow's conditions, unless the event is unusable, and returns its flags.
  std::uint8_t condition(const double* reco_row, float* out) const;

  /// What the reco event suggests for each coordinate of the chart, or NaN.
  void expect(const double* reco_row, double* out) const;

  /// Writes what `encode` subtracts from each coordinate. It depends on the reco event alone.
  void origins(const double* reco_row, double* out) const;

  /// Writes the flow's point for one labelling of the truth, and returns log |d point / d volume|.
  /// `random`, unless null, spreads point masses over their intervals.
  double encode(const double* truth_row, const double* reco_row, const double* origins,
                Random* random, float* point) const;

  /// Returns false where the point is no physical event, or fails a cut.
  bool decode(const float* point, const double* reco_row, const double* origins,
              double* truth_row) const;
};

}  // namespace unsmear

#pragma once

#include <cstdint>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/event/dataset.hpp"
#include "unsmear/event/sentinels.hpp"
#include "unsmear/mapping/features.hpp"
#include "unsmear/mapping/jet_assignment.hpp"
#include "unsmear/mapping/phase_space.hpp"
#include "unsmear/mapping/quantile_map.hpp"
#include "unsmear/mapping/thresholds.hpp"
#include "unsmear/mapping/whitening.hpp"

namespace unsmear {

/// All that stands between rows and the flow: the phase-space mapping, then residuals to the given
/// event, then a map of any bounded range onto the whole line, then quantile maps. All are in
/// double precision. Cartesian coordinates have a whitening in place of the residuals and quantile
/// maps.
///
/// With a `jet_assignment`, every `given_row` below is a view, and every sampled row is mirrored
/// like it.
struct Coordinates {
  struct Target {
    Axis axis;
    bool residual = false;  ///< It is relative to what the given event suggests.
    QuantileMap map;
  };
  struct Condition {
    Feature feature;
    bool may_be_missing = false;
    QuantileMap map;
  };

  static Coordinates fit(const Analysis& analysis, const Dataset& sample);

  /// Returns Cartesian coordinates that lack their whitening, which is to be fitted to
  /// `unwhitened`.
  static Coordinates cartesian(const Analysis& analysis, const Dataset& sample);
  [[nodiscard]] std::vector<double> unwhitened(const Dataset& sample) const;
  /// Returns the Cartesian points of sampled rows, with their particles in the order in which they
  /// come.
  [[nodiscard]] std::vector<float> cartesian_points(std::span<const double> rows) const;

  EventSchema sampled;
  EventSchema given;
  PhaseSpaceMapping mapping;
  Indices azimuth;  ///< Angles that are not residuals count from the azimuth of this sum.
  std::vector<Target> targets;
  std::vector<Condition> conditions;
  std::vector<ObjectSet> sets;  ///< The conditions end with the features of their objects.
  JetAssignment jet_assignment;
  EventSchema assigned;  ///< `jet_assignment.view_schema(given)`, where that is active.
  Whitening whitening;
  std::vector<Sentinel> sentinels;  ///< Each has a condition that tells of it.
  /// They hold for the samples as those are written. `decode` does not apply them.
  std::vector<Threshold> thresholds;
  /// Whether the sampler is a reconstruction, whose coordinates follow each jet assignment. These
  /// ones then give the samples' limits, and describe events to the checks.
  bool is_reconstructed = false;

  [[nodiscard]] bool is_cartesian() const { return whitening.size() > 0; }

  [[nodiscard]] const EventSchema& view_schema() const {
    return jet_assignment.is_active() ? assigned : given;
  }

  /// Writes the flow's conditions, unless the event is unusable, and returns its flags.
  std::uint8_t condition(const double* given_row, float* out) const;

  /// Writes what `encode` subtracts from each coordinate. It depends on the given event alone.
  void origins(const double* given_row, double* out) const;

  /// Writes the flow's point for one labelling of the sampled event, and returns log |d point / d
  /// volume|. `random`, unless null, spreads point masses over their intervals.
  double encode(const double* sampled_row, const double* given_row, const double* origins,
                Random* random, float* point) const;

  /// Returns false where the point is no physical event, or fails a cut.
  bool decode(const float* point, const double* given_row, const double* origins,
              double* sampled_row) const;

  /// Returns the JSON, and puts the arrays into `file` under names that start with `name`.
  Json store(const std::string& name, TensorFile& file) const;
  /// Checks every index and size that it reads. Throws InputError.
  static Coordinates restore(const Setting& json, const std::string& name, const TensorFile& file);
};

/// Chooses the conditions and fits their maps. `coordinates` comes with its schemas and its
/// mapping, and gets its `conditions`, `sentinels`, `sets` and `azimuth`.
void derive_conditions(const Analysis& analysis, const Dataset& sample, Coordinates& coordinates);
/// Chooses the conditions of Cartesian coordinates, which are only shifted and scaled.
void derive_cartesian_conditions(const Analysis& analysis, const Dataset& sample,
                                 Coordinates& coordinates);

}  // namespace unsmear

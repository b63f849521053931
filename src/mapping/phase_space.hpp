#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/event/sentinels.hpp"
#include "unsmear/mapping/maps/balance.hpp"
#include "unsmear/mapping/maps/closing.hpp"
#include "unsmear/mapping/maps/decay.hpp"
#include "unsmear/mapping/maps/direction.hpp"
#include "unsmear/mapping/maps/fixed_mass.hpp"
#include "unsmear/mapping/maps/magnitude.hpp"
#include "unsmear/mapping/maps/mass.hpp"
#include "unsmear/mapping/maps/momentum.hpp"
#include "unsmear/mapping/maps/number.hpp"
#include "unsmear/mapping/maps/particle.hpp"
#include "unsmear/mapping/maps/recoil.hpp"
#include "unsmear/mapping/maps/ring.hpp"
#include "unsmear/mapping/maps/solved.hpp"
#include "unsmear/mapping/maps/system.hpp"

namespace unsmear {

/// One step in building an event from coordinates. A map that is listed here is stored, restored
/// and tested like the others.
using Step = std::variant<maps::Number, maps::Mass, maps::FixedMass, maps::Particle, maps::System,
                          maps::Recoil, maps::Closing, maps::Decay, maps::Momentum, maps::Balance,
                          maps::Direction, maps::Magnitude, maps::Solved, maps::Ring>;

/// An invertible map between a row of sampled objects and as many coordinates as it has degrees of
/// freedom. It is a composition of `steps`, and may depend on the given row.
///
/// Volumes are in the measure Π d³p / 2E over the particles [GeV], times dm² for each whose mass
/// varies and dx for each plain number, with δ²(Σ pT) where that is conserved and δ(m² − M²) for
/// each resonance of fixed mass.
struct PhaseSpaceMapping {
  static constexpr double labelling_limit = 144;

  Indices particles;            ///< The particles' offsets in the sampled row.
  std::vector<Indices> sums;    ///< For each further node, the particles that it is the sum of.
  std::vector<Step> steps;      ///< The maps, in the order in which they decode.
  std::vector<Indices> sorted;  ///< Groups of identical particles, which rows hold by falling pT.
  std::vector<ParticleCut> cuts;
  /// The limit on the energy of all particles together [GeV], unless a given object or sum has a
  /// third as much. The tails of a rapidity or a log pT would otherwise give a rare sample more
  /// energy than any collider has.
  double max_energy = 1e300;

  /// Returns the steps of one kind.
  template <class Map>
  [[nodiscard]] std::vector<Map> all() const {
    std::vector<Map> own;
    for (const auto& step : steps) {
      if (const auto* map = std::get_if<Map>(&step)) own.push_back(*map);
    }
    return own;
  }

  [[nodiscard]] bool conserves_pt() const;
  [[nodiscard]] std::optional<double> fixed_mass(std::size_t node) const;
  /// Returns the node's fixed or median mass, or 0 if it has no step for its mass.
  [[nodiscard]] double typical_mass(std::size_t node) const;

  [[nodiscard]] std::vector<Axis> axes() const;

  /// Returns log |d volume / d coordinates|.
  double encode(const double* sampled, const double* given, double* coordinates) const;

  /// Returns false where the coordinates describe no physical event, or one that fails a cut.
  bool decode(const double* coordinates, const double* given, double* sampled) const;

  /// Writes what the given event suggests for each coordinate, or NaN.
  void expect(const double* given, std::span<const Sentinel> sentinels, double* coordinates) const;

  /// Returns whether the row lies within all cuts and ranges.
  [[nodiscard]] bool admits(const double* sampled) const;

  /// Returns the product of the factorials of the sizes of the `sorted` groups.
  [[nodiscard]] double max_labellings() const;

  /// Returns the copies of the row, with identical particles exchanged, that have coordinates of
  /// their own. The first is the one that best matches the given event.
  [[nodiscard]] std::vector<std::vector<double>> labellings(std::span<const double> sampled,
                                                            const double* given) const;

  [[nodiscard]] Json store() const;
  /// Checks every index, so that no file can make a map reach outside a row.
  static PhaseSpaceMapping restore(const Setting& json, const EventSchema& sampled,
                                   const EventSchema& given);
};

/// Chooses coordinates for the card's process. The sample shows which masses are fixed, whether pT
/// is conserved, which particles are identical and how well each is measured.
PhaseSpaceMapping derive_phase_space(const Analysis& analysis, const Dataset& sample);

/// Returns the card's ranges and cuts alone: a mapping that can say what it `admits`, and nothing
/// else.
PhaseSpaceMapping phase_space_limits(const Analysis& analysis, const EventSchema& sampled,
                                     const EventSchema& given);

}  // namespace unsmear

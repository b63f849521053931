#pragma once

#include <string>
#include <vector>

#include "unsmear/event/process.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear {

/// One number about a given event, on which the flow is conditioned.
struct Feature {
  enum class Kind {
    number,
    log_pt,
    eta,
    rapidity,
    cos_phi,  ///< The angle is the azimuth less that of `second`.
    sin_phi,
    log_mass,
    own_mass,  ///< The mass of a single particle. Below 0.3 GeV it only tells electrons from muons.
    delta_eta,
    log_delta_r,
    // These see `first` and `second` from the rest frame that their mother is expected to have.
    acollinearity_along,  ///< The acollinearity's component towards the beam.
    acollinearity_across,
    axis_along_beam,
    axis_along_flight,
    axis_across_flight,
    log_rest_energy,  ///< The energy of `first`.
    energy,
    px,
    py,
    pz,
    /// −1 for the mass of an electron, 1 for that of a muon, and 0 where rounding hides it.
    lepton_flavour,
    mass_class,   ///< See `mass_class_of`.
    is_sentinel,  ///< 1 where the number is `sentinel`, and otherwise 0.
    constant,     ///< Always 0.
    attribute,    ///< A further number of a particle, which lies at the place `attribute`.
  };

  std::string name;  ///< For messages, such as "pt(jets[0])".
  Kind kind = Kind::number;
  Indices first;  ///< Where a number, or four-vectors to be summed, lie in the given row.
  Indices second;
  /// The expected mother has this mass, the pair's rapidity, and the pT that balances `recoil`, or
  /// without one the pair's own.
  double mass = 0;
  Indices recoil;
  double sentinel = 0;
  std::size_t attribute = 0;

  /// Returns NaN where a collection lacks the object.
  [[nodiscard]] double value(const double* given) const;

  /// Returns whether the same events give it another distribution once a file has rounded them.
  [[nodiscard]] bool depends_on_precision() const { return kind == Kind::lepton_flavour; }

  [[nodiscard]] Json store() const;
  static Feature restore(const Setting& json, const EventSchema& given);
};

constexpr const char* spelled(Feature::Kind) {
  return "number log_pt eta rapidity cos_phi sin_phi log_mass own_mass delta_eta log_delta_r "
         "acollinearity_along acollinearity_across axis_along_beam axis_along_flight "
         "axis_across_flight log_rest_energy energy px py pz lepton_flavour mass_class is_sentinel "
         "constant attribute";
}

/// Classifies a mass squared in GeV²: 4 for a b quark, 3 for a c quark or a τ, 2 for a proton, 1
/// for a kaon or an s quark, and 0 for anything lighter.
inline int mass_class_of(double mass2) {
  return (mass2 > 0.17) + (mass2 > 0.55) + (mass2 > 1.2) + (mass2 > 9);
}

/// Returns the offsets of the objects that measure nothing, for each collection that has any.
std::vector<Indices> spare_objects(const Process& process, const EventSchema& given);

/// Returns what sets an event's zero of azimuth: the first measured decay chain, or else the first
/// given particle that is in none of the `sets`.
Indices azimuth_reference(const Process& process, const EventSchema& given,
                          const std::vector<Indices>& sets = {});

/// The room for objects in a set, and how many features each has.
struct ObjectSet {
  static constexpr std::size_t kinematic_features = 5;

  std::size_t objects = 0;
  std::size_t attributes = 0;

  [[nodiscard]] std::size_t features() const { return kinematic_features + attributes; }
  [[nodiscard]] std::size_t size() const { return objects * features(); }
};

/// Returns each given object's own variables, those of the sums that measure a resonance or the
/// event, and how well each measured decay fits the known masses and the balance of pT. The objects
/// of `sets` come last, one after the other, and enter nothing else.
std::vector<Feature> derive_features(const Process& process, const PhaseSpaceMapping& mapping,
                                     const EventSchema& given,
                                     const std::vector<Indices>& sets = {});

/// Returns each given particle's four-momentum and attributes, and the plain numbers.
std::vector<Feature> cartesian_features(const EventSchema& given);

}  // namespace unsmear

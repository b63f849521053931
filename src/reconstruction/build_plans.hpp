#pragma once

#include <string>
#include <vector>

#include "unsmear/reconstruction/matching.hpp"

namespace unsmear {

/// One step in building a truth event.
struct BuildStep {
  static constexpr std::size_t no_kind = ~std::size_t{0};

  std::vector<Step> maps;  ///< There is one, except that all plain numbers take one step.
  std::size_t node = 0;
  std::size_t kind = no_kind;  ///< A step without coordinates has none.
  /// For a `Magnitude`, the later steps of its decay chain whose outcome it decides.
  Indices followers;

  template <class Map>
  [[nodiscard]] const Map* as() const {
    return std::get_if<Map>(&maps.front());
  }
};

/// Steps of one kind have the same coordinates and features, and share a flow.
struct StepKind {
  std::string name;  ///< Such as "direction in jets".
  std::vector<Axis> axes;
  /// Whether the coordinates may be better off without their origins, as a mass or a plain number.
  bool may_be_absolute = false;
  bool is_resonance_peak =
      false;  ///< It is the mass of a resonance, with no leptons to resolve it.
};

using BuildPlan = std::vector<BuildStep>;

/// The coordinates of a truth event, for each set of lost roles. They keep what is known best.
///
/// The masses of narrow resonances come first. The leaves then follow by how well they are
/// measured: leptons, jets, and last what is lost or invisible. A measured leaf keeps its
/// direction. The last leaf of each resonance gives up its pT for that mass, and a leaf that is the
/// last of two lies on a `MassCircle`. Where the total pT is exactly 0, the chain with the fewest
/// leptons takes its pT from the others, and decays in its rest frame.
class BuildPlans {
 public:
  explicit BuildPlans(const DecayChains& chains);

  [[nodiscard]] const BuildPlan& of(const Assignment& objects) const;
  [[nodiscard]] const std::vector<StepKind>& kinds() const { return kinds_; }

 private:
  Indices roles_;
  std::vector<BuildPlan> plans_;  ///< Bit i of the index tells whether role i is lost.
  std::vector<StepKind> kinds_;
};

/// A truth event on its way through a plan.
struct PartialEvent {
  /// `result` is the sampled row into which the plain numbers go.
  PartialEvent(const DecayChains& chains, const RecoObjects& reco, const Assignment& objects,
               double* result);

  /// Takes a step. Returns false where its coordinates have no physical solution.
  bool advance(const BuildStep& step, const double* coordinates);

  [[nodiscard]] bool is_placed(std::size_t node) const { return (placed >> node & 1U) != 0; }
  /// Returns a leaf's reco object, or null.
  [[nodiscard]] const RecoObject* object(std::size_t leaf) const {
    return objects[leaf] != no_object ? &reco->all[objects[leaf]] : nullptr;
  }
  /// Returns a leaf's share of its reco object, which is the whole unless that has merged several.
  [[nodiscard]] FourVector measured(std::size_t leaf) const {
    return FourVector::load(&shares[4 * leaf]);
  }

  /// Returns the event once all steps are taken. It has yet to be matched.
  [[nodiscard]] MatchedEvent finished(const DecayChains& chains) const;

  const RecoObjects* reco;
  Assignment objects;
  SpareJets spare;
  maps::Event event;
  std::array<double, 4 * max_nodes> shares{};  ///< The row on which the maps may depend.
  /// Each leaf's momentum if it is placed, or else as `measured`, in its own direction once it has
  /// one. That is 0 without an object.
  std::array<FourVector, max_nodes> estimates;
  std::uint32_t placed = 0;
};

/// Returns a canonical event as the maps encode it for this `partial`. `row` has its plain numbers.
maps::Event event_to_encode(const DecayChains& chains, const MatchedEvent& truth, const double* row,
                            const PartialEvent& partial);

/// Writes a step's coordinates, and returns log |d volume / d coordinates|.
double encode_step(const BuildStep& step, maps::Event& event, double* coordinates);

}  // namespace unsmear

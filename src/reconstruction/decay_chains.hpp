#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "unsmear/mapping/coordinates.hpp"

namespace unsmear {

inline constexpr std::size_t max_nodes = maps::Event::max_nodes;
inline constexpr std::size_t no_node = max_nodes;

/// For each node of the decay chains, the number of the reco object that measures it.
using Assignment = std::array<std::uint16_t, max_nodes>;
/// It is larger than any object's number, so that lost particles are sorted last.
inline constexpr std::uint16_t no_object = 0xffff;

/// What the training events show of one node.
struct NodeFindings {
  double mass = 0;  ///< Its fixed or median mass [GeV].
  bool is_fixed = false;
  /// The resonance's mass is a coordinate, and so fixes one component of a daughter's momentum.
  bool constrains = false;
  bool is_sharp = false;  ///< Its pT is measured as well as a lepton's.
  /// A leaf that can be slower than the rest of its resonance. The mass would then leave two values
  /// for its pT, so it completes no resonance.
  bool can_trail = false;
  /// Nodes of one kind have the same mass, and their jets have like attributes.
  std::size_t kind = 0;
  /// The median of the mass of its measured parts [GeV], and the width of its logarithm.
  double reco_mass = 0, reco_width = 1;
};

/// The card's decay chains, and how the detector sees them.
///
/// The *leaves* are the nodes that have a reco object or could have one, which are particles unless
/// one object measures a whole resonance. A *role* is a leaf that takes any jet of a collection.
struct DecayChains {
  /// Each set of lost roles has a plan of its own, so their number is limited.
  static constexpr std::size_t max_roles = 12;
  static constexpr std::size_t recoil_numbers = 4;

  enum class Sight {
    above_leaves,
    within_leaf,
    object,   ///< A leaf that one particular object measures.
    role,     ///< A leaf that takes a jet, or is lost.
    missing,  ///< A leaf that adds to the missing pT.
    unseen,   ///< A leaf that nothing measures.
  };

  struct Node : NodeFindings {
    std::string name;
    std::size_t mother = no_node, root = 0;
    Indices daughters;
    /// The two bodies into which it decays in its rest frame. The second may be a sum of daughters.
    Indices halves;
    Indices particles, leaves;  ///< Those that it ends in.
    /// It and its descendants, in an order in which those of exchangeable nodes correspond.
    Indices subtree;
    Sight sight = Sight::above_leaves;
    std::size_t slot = 0;  ///< The slot of the given row that measures a leaf.

    [[nodiscard]] bool is_leaf() const { return sight >= Sight::object; }
  };

  /// What a truth without a total pT means for the reconstruction.
  enum class Balance {
    none,
    /// The detector sees the truth at rest too. One chain takes its pT from the others.
    exact,
    /// Radiation has moved what the detector sees, so events are built with that `Recoil`.
    recoiled,
  };

  /// Siblings that no detector tells apart, such as the two quarks of a W.
  struct Exchange {
    Indices members;
    bool is_sorted = false;  ///< The truth holds them by falling pT.
  };

  /// `findings` has an entry for each of the card's particles and resonances, or is empty. Throws
  /// InputError for too many roles.
  DecayChains(const Analysis& analysis, const Coordinates& coordinates, Balance balance,
              std::span<const NodeFindings> findings = {});

  /// Returns the nearest mother, grandmother and so on whose masses constrain.
  [[nodiscard]] Indices constraints_on(std::size_t node) const;
  /// Returns a node's mother and grandmother, with `no_node` for one that it lacks.
  [[nodiscard]] std::array<std::size_t, 2> two_mothers(std::size_t node) const;
  /// Returns the places in the given row of the plain numbers, and of the attributes of each slot's
  /// first object.
  [[nodiscard]] Indices input_places() const;
  void fit_input_maps(const EventTable& reco);

  /// Returns the momentum of the whole event, given those of its nodes.
  [[nodiscard]] FourVector total(const std::array<FourVector, max_nodes>& p) const {
    FourVector sum;
    for (const auto root : roots) sum += p[root];
    return sum;
  }

  /// Returns the width of a sampled row with all `numbers`.
  [[nodiscard]] std::size_t built_width() const { return sampled.width() + recoil_numbers; }

  std::vector<Node> nodes;  ///< As in a `Process`, and then the sums.
  std::size_t card_nodes = 0;
  Indices offsets;  ///< Where the particles lie in the sampled row.
  Indices roots, leaves;
  Indices roles;                    ///< In the order in which they choose their jets.
  Indices listed_roles;             ///< The same, in the order in which the card lists them.
  std::vector<Exchange> exchanges;  ///< The outer ones come first.
  Balance balance = Balance::none;
  /// The plain numbers. In a recoiled event its `RecoilNumbers` follow the sampled row.
  std::vector<maps::Number> numbers;
  EventSchema sampled, given;
  std::vector<bool> measures;  ///< For each given slot, whether it measures a leaf.

  // `derive_decay_chains` fills in the rest.

  /// For each of the `input_places`, the map that makes it normal. Other places have an empty one.
  std::vector<QuantileMap> input_maps;
  /// The size of a transverse momentum that is neither small nor large in this process [GeV].
  double scale = 20;
};

constexpr const char* spelled(DecayChains::Balance) { return "none exact recoiled"; }

/// Examines the sample. Defined in derive_decay_chains.cpp, as is the next.
DecayChains derive_decay_chains(const Analysis& analysis, const Coordinates& coordinates,
                                const Dataset& sample);

/// Returns whether a plain flow would not do for an unfolding, since there is a missing pT or the
/// objects of a collection do not stand for their particles in the order in which they come. Throws
/// InputError where the card asks for an assignment that cannot be made.
bool needs_reconstruction(const Analysis& analysis, const Coordinates& coordinates,
                          const Dataset& sample);

}  // namespace unsmear

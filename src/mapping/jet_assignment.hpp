#pragma once

#include <cstddef>
#include <vector>

#include "unsmear/event/dataset.hpp"

namespace unsmear {

/// How a model of format 1 assigns jets. Newer ones hold a `Reconstruction` in its place. The
/// posterior is a sum over all assignments a of the jets to their roles,
///
///   p(truth | reco) = Σ p(a | reco) p(truth | a, reco),
///
/// with the assignment network for the first factor and the flow for the second. Both see the event
/// as a *view*: a row in which the assigned jets stand first, as the phase-space mapping expects
/// them. The sum is exact however the training events get their assignments; a good choice only
/// makes the factors simpler.
struct JetAssignment {
  static constexpr std::size_t max_roles = 8;
  static constexpr std::size_t max_candidates = 7;  ///< Softer jets get no role.
  static constexpr std::size_t max_assignments = 256;

  /// A truth particle or resonance that one jet measures.
  struct Role {
    std::size_t slot = 0;  ///< The collection, among the reco schema's slots.
    std::size_t kind = 0;  ///< Identical particles share their kind.
    Indices particles;     ///< The offsets of its particles in the truth row.
    /// Where this is above 0, the role and `sibling` are the two daughters of a mother of this mass
    /// [GeV], and a jet that is lost can be guessed.
    double mother_mass = 0;
    std::size_t sibling = 0;
  };

  /// They are in the order of the slots, and none where nothing is assigned.
  std::vector<Role> roles;
  std::size_t max_lost = 0;  ///< How many roles may go without a jet although there is one.
  Indices reference;         ///< Reco offsets of the sum by which events are oriented.
  Indices balancing;         ///< Reco offsets of what measures the truth and has no role.
  /// Truth offsets of what `balancing` measures. Empty unless its recoil helps to match jets.
  Indices anchors;

  [[nodiscard]] bool is_active() const { return !roles.empty(); }
  [[nodiscard]] std::size_t roles_in(std::size_t slot) const;

  /// Returns the schema of a view. Its slots are those of `reco`, with each assigned collection
  /// split into its roles and the other jets, and then numbers that tell which roles are lost and
  /// how it was mirrored.
  [[nodiscard]] EventSchema view_schema(const EventSchema& reco) const;

  /// Returns the events as views under the assignments that best match their truths, which are
  /// mirrored alike. `chosen`, unless null, is extended by the assignments' numbers.
  [[nodiscard]] Dataset views(const Dataset& sample, Indices* chosen = nullptr) const;

  [[nodiscard]] Json store() const;
  static JetAssignment restore(const Setting& json, const EventSchema& truth,
                               const EventSchema& reco);
};

/// The signs by which py and pz are multiplied.
struct Mirror {
  double y = 1, z = 1;

  void apply(const EventSchema& schema, double* row) const;
};

/// One usable reco event and its assignments. Without roles it has one, whose view is the event
/// itself.
///
/// Assigned collections are sorted by pT, and the event is mirrored into one of its four
/// orientations, so that the networks need not learn all four. They are told the signs, so the
/// detector need not be symmetric.
class AssignedEvent {
 public:
  /// `jet_assignment` and `schema` must outlive this.
  AssignedEvent(const JetAssignment& jet_assignment, const EventSchema& schema, const double* reco);

  [[nodiscard]] std::size_t assignments() const {
    return jet_assignment_.is_active() ? assignments_.size() : 1;
  }
  [[nodiscard]] const Mirror& mirror() const { return mirror_; }

  void append_view(std::size_t assignment, std::vector<double>& rows) const;

  struct Match {
    std::size_t assignment = 0;
    double mismatch = 0;
  };
  /// Returns the assignment whose jets lie nearest to their roles in a truth row that has been
  /// mirrored.
  [[nodiscard]] Match match(const EventSchema& truth_schema, const double* truth) const;

 private:
  struct Assignment {
    /// For each role, its jet's rank by pT + `EventSchema::max_objects` × slot, or `no_place`.
    Indices jets;
    /// For a guessed jet, the sign of its η less its sibling's; otherwise 0.
    double side = 0;
  };

  void orient();
  void list();
  [[nodiscard]] FourVector jet(std::size_t place) const;
  [[nodiscard]] FourVector guess(const Assignment& assignment, std::size_t role) const;
  [[nodiscard]] double mismatch(const Assignment& assignment, const std::vector<FourVector>& truths,
                                Indices& order) const;

  const JetAssignment& jet_assignment_;
  const EventSchema& schema_;
  std::vector<double> row_;
  Mirror mirror_;
  std::vector<Assignment> assignments_;
};

}  // namespace unsmear

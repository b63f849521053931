#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/measure/attribute_bins.hpp"

namespace unsmear {

/// A four-vector with the functions of it that are needed many times.
struct Momentum {
  FourVector p;
  double pt = 0, log_pt = 0, rapidity = 0, cos_phi = 1, sin_phi = 0;
  AttributeBins::OfObject bins{};  ///< Those of a reco object's attributes.

  static Momentum of(const FourVector& p);
  static Momentum massless(double log_pt, double eta, double phi);
};

/// One parton-level event.
struct PartonEvent {
  /// The truth particles, then the resonances, then the sum of all.
  std::span<const Momentum> nodes;
  double nuisance = 0;
};

/// One reco event: the three-momenta of its objects, group after group, and
/// each collection by falling pT.
struct RecoEvent {
  std::vector<Momentum> objects;
  Indices starts{0};   ///< Group i has the objects starts[i] to starts[i + 1].
  FourVector missing;  ///< The missing pT, if the card has one.
  bool has_unknown_attribute = false;

  [[nodiscard]] std::span<const Momentum> group(std::size_t index) const {
    return std::span(objects).subspan(starts[index], starts[index + 1] - starts[index]);
  }
};

/// A parton event and a reco event.
struct EventPair {
  PartonEvent parton;
  const RecoEvent* reco;
};

/// What the card and the training events say of a measurement's truth and reco objects.
struct Topology {
  /// An entry of [reco]: one object, or a collection.
  struct Group {
    std::size_t slot = 0;
    /// The nodes that it measures. A collection names one for each object that it may hold.
    Indices nodes;
    bool is_collection = false;
    std::size_t min_objects = 1;
    std::size_t max_objects = 1;
    // Limits a little beyond all training events, which are the selection's cuts where it has any.
    double log_pt_min = 0;
    double eta_max = 0;
    bool follows = false;  ///< Its first object is never harder than the single one before it.
    std::vector<AttributeBins> attributes;
  };
  /// The entry of [reco] that is a missing pT. It is no group.
  struct Missing {
    std::size_t slot = 0;
    Indices nodes;      ///< It measures what their single objects leave of these.
    double pt_min = 0;  ///< It is 0 unless the events show a cut.
  };

  /// Leaves the limits to `survey`. Throws InputError for objects that are not particles.
  Topology(const Analysis& analysis, EventSchema truth, EventSchema reco);

  /// Finds the attributes' bins and each group's limits in the training events, and returns those.
  std::vector<RecoEvent> survey(const EventTable& rows);

  /// Returns a row's objects as massless momenta. A collection is cut after its slot's size.
  [[nodiscard]] RecoEvent reco_event(const double* reco_row) const;
  /// These two give each attribute the typical value of its bin.
  void write_row(const RecoEvent& event, double* reco_row) const;
  void append_values(std::size_t group, const Momentum& object, std::vector<double>& values) const;

  /// Returns the range of log pT for the next object of `group`, which would stand at `place`.
  [[nodiscard]] Interval log_pt_range(std::size_t group, const RecoEvent& event,
                                      std::size_t place) const;

  /// Returns whether the event lies within all limits.
  [[nodiscard]] bool admits(const RecoEvent& event) const;

  [[nodiscard]] const Slot& slot_of(std::size_t group) const {
    return reco.slots()[groups[group].slot];
  }
  [[nodiscard]] std::size_t particles() const { return truth.slots().size(); }
  [[nodiscard]] std::size_t nodes() const { return sums.size(); }

  EventSchema truth;
  EventSchema reco;
  std::vector<Indices> sums;       ///< For each node, the offsets of its particles in a truth row.
  std::vector<std::string> names;  ///< The names of all nodes but the last.
  std::vector<Group> groups;
  std::optional<Missing> missing;
  /// Whether the transfer's networks take the summed pT of the earlier objects. Those of a stored
  /// model may not.
  bool sees_balance = true;
  /// Whether the assignments are listed one by one, as in models of the first formats.
  bool lists_assignments = false;
};

/// Truth rows with their nodes.
class PartonEvents {
 public:
  /// `nuisances` has a value for each row, or one for all.
  PartonEvents(const Topology& topology, std::span<const double> truth_rows,
               std::span<const double> nuisances);
  PartonEvents(const PartonEvents&) = delete;
  PartonEvents& operator=(const PartonEvents&) = delete;

  std::vector<PartonEvent> events;

 private:
  std::vector<Momentum> nodes_;
};

/// Returns how badly a sum of reco objects fits a parton, as the log of a distance in GeV.
double mismatch(const Momentum& parton, const FourVector& reco);

}  // namespace unsmear

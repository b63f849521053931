#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/measure/topology.hpp"

// Where a reco object may have come from, given the parton event and the objects before it.

namespace unsmear {

/// A kind of source: a parton-level node, of whose products the collections already hold
/// `partners`. Without a node it is radiation.
struct SourceKind {
  std::optional<std::size_t> node;
  std::size_t partners = 0;
};

std::vector<SourceKind> source_kinds(const Topology& topology, std::size_t group);

/// One source of one object. Its anchor is what the partners leave of the node's momentum.
struct ObjectSource {
  /// The kind that stands for "the collection ends here".
  static constexpr std::size_t none = 255;
  static constexpr std::size_t guesses = 6;

  std::size_t kind = 0;
  std::size_t set = 0;  ///< The number of its object in a `SourceTable`.
  /// −1 where the event is turned by π about a transverse axis, so that the anchor points forward.
  double sign = 1;
  double rapidity = 0, cos_phi = 1, sin_phi = 0, log_pt = 0;  ///< These describe the anchor.
  Interval log_pt_range = whole_line;                         ///< The object's allowed range.
  double eta_max = NAN;                                       ///< The limit on its |η|.
  /// The anchor, the node, the sum of the partners, and the last partner.
  std::array<FourVector, guesses - 2> references{};

  /// Returns the log pT, up to a constant, that an object in the direction of `unit` (with pT = 1)
  /// would need to have a fixed pT, the anchor's pT, or a fixed product with each reference.
  [[nodiscard]] std::array<double, guesses> guess_log_pt(const FourVector& unit) const;
};

/// The sources of many objects of one group.
class SourceTable {
 public:
  SourceTable(const Topology& topology, std::size_t group);

  /// Adds the set of sources of the group's next object, after the first `place` of the event.
  void add(const PartonEvent& parton, const RecoEvent& event, std::size_t place);

  [[nodiscard]] std::size_t sets() const { return offsets.size() - 1; }
  [[nodiscard]] std::span<const AttributeBins> attributes() const {
    return topology_.groups[group_].attributes;
  }
  /// Returns the length of a row of `inputs`.
  [[nodiscard]] std::size_t width() const { return width_; }

  /// Returns one set's part of `values`, which has an entry for each source.
  [[nodiscard]] std::span<const double> of_set(std::span<const double> values,
                                               std::size_t set) const {
    return values.subspan(offsets[set], offsets[set + 1] - offsets[set]);
  }

  std::vector<ObjectSource> sources;
  /// A row for each source: the event as its anchor sees it. It does not change when the event is
  /// turned about the beam, or by π about a transverse axis.
  std::vector<float> inputs;
  Indices offsets{0};  ///< Set i has the sources offsets[i] to offsets[i + 1].

 private:
  struct Scene;
  void add_source(const Scene& scene, std::size_t kind, std::span<const std::size_t> partners);

  const Topology& topology_;
  std::size_t group_;
  std::vector<SourceKind> kinds_;
  std::size_t width_ = 0;
};

/// Appends the conditions of the missing pT: some transverse `vectors` and both events, as they are
/// seen in the `frame`.
void add_missing_inputs(const Topology& topology, const PartonEvent& parton, const RecoEvent& event,
                        const ObjectSource& frame, std::span<const FourVector> vectors,
                        std::vector<float>& inputs);

/// Returns a row of each event's own variables, with the same symmetries, for the acceptance.
std::vector<float> parton_inputs(const Topology& topology, std::span<const PartonEvent> events);

}  // namespace unsmear

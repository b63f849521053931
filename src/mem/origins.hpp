#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/mem/topology.hpp"

// Where a reco object may have come from, given the hard event and the objects before it.

namespace unsmear {

/// A kind of origin: a hard node, of whose products the collections already hold `partners`.
/// Without a node it is radiation.
struct OriginKind {
  std::optional<std::size_t> source;
  std::size_t partners = 0;
};

std::vector<OriginKind> origin_kinds(const Topology& topology, std::size_t group);

/// One origin of one object. Its anchor is what the partners leave of the source's momentum.
struct Origin {
  /// The kind that stands for "the collection ends here".
  static constexpr std::size_t none = 255;
  static constexpr std::size_t guesses = 6;

  std::size_t kind = 0;
  /// −1 where the event is turned by π about a transverse axis, so that the anchor points forward.
  double sign = 1;
  double rapidity = 0, cos_phi = 1, sin_phi = 0, log_pt = 0;  ///< Of the anchor.
  Interval log_pt_range = whole_line;                         ///< Of the object.
  /// The anchor, the source, the sum of the partners, and the last partner.
  std::array<FourVector, guesses - 2> frames{};

  /// What log pT, up to a constant, an object in the direction of `unit` (with pT = 1) would need
  /// to have a fixed pT, the anchor's pT, or a fixed product with each of the `frames`.
  [[nodiscard]] std::array<double, guesses> guess_log_pt(const FourVector& unit) const;
};

/// The origins of many objects of one group.
class OriginTable {
 public:
  OriginTable(const Topology& topology, std::size_t group);

  /// Adds the set of origins of the group's next object, after the first `place` of the event.
  void add(const Hard& hard, const Observed& event, std::size_t place);

  [[nodiscard]] std::size_t sets() const { return offsets.size() - 1; }
  /// The length of a row of `inputs`.
  [[nodiscard]] std::size_t width() const { return width_; }

  std::vector<Origin> origins;
  /// A row for each origin: the event as its anchor sees it. It does not change when the event is
  /// turned about the beam, or by π about a transverse axis.
  std::vector<float> inputs;
  Indices offsets{0};  ///< Set i has the origins offsets[i] to offsets[i + 1].

 private:
  struct Scene;
  void add_origin(const Scene& scene, std::size_t kind, std::span<const std::size_t> partners);

  const Topology& topology_;
  std::size_t group_;
  std::vector<OriginKind> kinds_;
  std::size_t width_ = 0;
};

/// Appends the hard event's own variables, with the same symmetries, as the acceptance sees them.
void add_hard_inputs(const Topology& topology, const Hard& hard, std::vector<float>& inputs);
std::size_t hard_input_count(const Topology& topology);

}  // namespace unsmear

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "unsmear/event/schema.hpp"

namespace unsmear {

/// The card's decay chains, and which given four-vectors measure each of their nodes.
struct Process {
  static constexpr std::size_t max_particles = 16;

  struct Node {
    std::string name;
    Indices daughters;    ///< Indices of nodes. A particle has none.
    Indices particles;    ///< The particles that it ends in.
    Indices measured_by;  ///< Offsets in the given row, to be summed.
    /// The card pairs it with a given object by name. The jets that measure a W as a whole are
    /// assigned to its quarks in order, which is only a guess.
    bool paired = false;
  };

  /// Throws InputError where the card asks of an object what its kind does not allow.
  Process(const Analysis& analysis, const EventSchema& sampled, const EventSchema& given);

  /// Returns the offsets in the sampled row of the particles that a node ends in.
  [[nodiscard]] Indices offsets_of(std::size_t node) const;

  std::vector<Node> nodes;  ///< The sampled particles, then the resonances.
  Indices offsets;          ///< Where the particles lie in the sampled row.
  Indices missing_pts;      ///< Offsets in the given row of those that measure several nodes.
  Indices roots;            ///< The nodes without a mother.
};

}  // namespace unsmear

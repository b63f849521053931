#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "unsmear/events/chart.hpp"
#include "unsmear/events/side.hpp"

namespace unsmear {

/// The card's decay trees, and which reco four-vectors measure each of their nodes.
struct Process {
  struct Node {
    std::string name;
    Indices daughters;    ///< Nodes. None for a particle.
    Indices particles;    ///< The particles that it ends in.
    Indices measured_by;  ///< Offsets in the reco row, to be summed.
    /// The card pairs it with a reco object by name. The jets that measure a W as a whole are dealt
    /// to its quarks in order, which is only a guess.
    bool paired = false;
  };

  /// Throws InputError where the card asks of an object what its kind does not allow.
  Process(const Analysis& analysis, const Side& truth, const Side& reco);

  std::vector<Node> nodes;  ///< The truth particles, then the resonances.
  Indices offsets;          ///< Of the particles, in the truth row.
  Indices roots;            ///< The nodes without a mother.
};

/// The card's ranges and cuts alone: a chart that can say what it `admits`, and nothing else.
Chart chart_of_limits(const Analysis& analysis, const Side& truth, const Side& reco);

}  // namespace unsmear

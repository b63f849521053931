#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/physics/phase_space.hpp"
#include "unsmear/spec/theory.hpp"

namespace unsmear {

/// What a simulation card says of hard events that are drawn from a matrix element.
struct DrawnProcess {
  TheorySpec theory;
  std::vector<ParameterSpec> parameters;    ///< A fixed one has a range with equal ends.
  std::map<std::size_t, OutgoingCut> cuts;  ///< By the place among the outgoing particles.

  [[nodiscard]] bool has_a_range() const;
  /// Returns one cut for each outgoing particle. Throws InputError for a cut on a particle beyond
  /// them.
  [[nodiscard]] std::vector<OutgoingCut> cuts_for(std::size_t particles) const;
};

struct SimulationTables;

/// Reads [theory], [parameters] and [generator_cuts]. Throws InputError.
DrawnProcess read_drawn_process(const SimulationTables& tables);

/// `card` has been laid over `under`. Where that gave a parameter a number, a value or a range,
/// this drops the one that it replaces, and keeps the parameter's unit and its name in the plug-in.
void settle_parameters(const Json& under, Json& card);

}  // namespace unsmear

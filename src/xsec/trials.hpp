#pragma once

#include <string>
#include <vector>

#include "unsmear/spec/cross_section.hpp"
#include "unsmear/validate/cross_sections.hpp"

namespace unsmear {

/// One run of the chain, which depends on no other but the nominal one.
struct Trial {
  enum class Kind {
    nominal,
    data_replica,
    simulation_replica,
    training,
    prior,
    luminosity,  ///< Up, then down.
    variation,
    closure,  ///< The simulation's halves, then their replicas.
    stress,   ///< Each observable tilted up and down, then the card's.
    pseudo_experiment,
    omnifold,
  };

  Kind kind = Kind::nominal;
  std::size_t index = 0;  ///< Among those of its kind.
};

struct TrialResult {
  BinValues values;
  BinValues truth;  ///< Where it is known.
  bool is_converged = true;
  /// [pb], where they belong to the nominal samples and are to be written.
  std::vector<float> event_weights;
};

/// Those that the card asks for, in the order of their kinds.
std::vector<Trial> trials_of(const CrossSectionSpec& spec);

/// Adds the uncertainties, the checks and the verdict to the nominal result. `results` are those of
/// `trials_of(spec)`.
void combine(const CrossSectionSpec& spec, const std::vector<TrialResult>& results,
             CrossSections& nominal);

}  // namespace unsmear

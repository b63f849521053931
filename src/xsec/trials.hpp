#pragma once

#include <string>
#include <vector>

#include "unsmear/spec/cross_section.hpp"
#include "unsmear/validate/cross_sections.hpp"

namespace unsmear {

/// One run of the method, which depends on no other but the nominal one.
struct Trial {
  enum class Kind {
    nominal,
    data_replica,
    simulation_replica,
    training,
    prior,
    luminosity,  ///< Up, then down.
    variation,
    closure,  ///< The simulation's halves, then any replicas of them.
    stress,   ///< Each observable tilted up and down, then the card's.
    pseudo_experiment,
    omnifold,
  };

  Kind kind = Kind::nominal;
  std::size_t index = 0;  ///< Among those of its kind.
};

/// In pb.
struct TrialResult {
  BinValues values;
  BinValues truth;  ///< Where it is known.
  bool is_converged = true;
  /// Of the simulation's fiducial events, and of the unfolded events' samples. Each is empty unless
  /// it is to be written.
  std::vector<float> weights, event_weights;
  // Where the method propagates its errors, and no replicas are needed for them.
  /// The nominal result's, from the data, the simulation and the prior; each without rows if not.
  std::vector<DenseMatrix> covariances;
  /// Of `values` − `truth`, from chance and from the prior.
  std::vector<DenseMatrix> gap_covariances;
};

/// Those that the card asks for, in the order of their kinds.
std::vector<Trial> trials_of(const CrossSectionSpec& spec);

/// Adds the uncertainties, the checks and the verdict to the nominal result. `results` are those of
/// `trials_of(spec)`.
void combine(const CrossSectionSpec& spec, const std::vector<TrialResult>& results,
             CrossSections& nominal);

}  // namespace unsmear

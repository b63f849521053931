#pragma once

#include <vector>

#include "unsmear/xsec/card/cross_section.hpp"
#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {

/// One run of the method: the nominal one, a replica, a systematic variation or a test. It depends
/// on no other but the nominal one.
struct Variation {
  enum class Kind {
    nominal,
    data_replica,
    simulation_replica,
    training,
    prior,
    luminosity,  ///< Up, then down.
    systematic,  ///< The members of `CrossSectionSpec::variations`.
    closure,     ///< The simulation's halves, then any replicas of them.
    stress,      ///< Each observable tilted up and down, then the card's.
    pseudo_experiment,
    omnifold,
  };

  Kind kind = Kind::nominal;
  std::size_t index = 0;  ///< Its index among the variations of its kind.
};

/// What one `Variation` gives, in pb.
struct VariationResult {
  BinValues values;
  BinValues truth;  ///< Empty unless the truth is known.
  bool is_converged = true;
  /// The weights of the simulation's fiducial events, and of the unfolded events' samples. Each is
  /// empty unless it is to be written.
  std::vector<float> weights, event_weights;
  // Where the method propagates its errors, and no replicas are needed for them.
  /// The nominal result's covariances from the data, the simulation and the prior. One that is not
  /// propagated has no rows.
  std::vector<DenseMatrix> covariances;
  /// The covariances of `values` − `truth`, from chance and from the prior.
  std::vector<DenseMatrix> gap_covariances;
};

/// Returns the variations that the card asks for, in the order of their kinds.
std::vector<Variation> planned_variations(const CrossSectionSpec& spec);

/// Adds the uncertainties, the checks and the verdict to the nominal result. `results` are those of
/// `planned_variations(spec)`.
void combine(const CrossSectionSpec& spec, const std::vector<VariationResult>& results,
             CrossSections& nominal);

}  // namespace unsmear

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "unsmear/physics/madgraph/param_card.hpp"

namespace unsmear {

struct MadGraphSubprocess {
  std::vector<int> pdg;      ///< The two incoming particles, then the outgoing ones or zeros.
  std::vector<int> colours;  ///< Empty where the flow is not known.
  /// The number of the folder's subprocesses with these incoming partons. sigmaHat() is their sum.
  std::size_t sharing = 1;
};

/// Returns whether a process or decay of this CPPProcess.cc fixes a helicity, as "z{0}" does.
bool is_polarised(const std::string& source);

/// Returns every choice of flavours and beam order that a folder's CPPProcess.h and .cc compute.
/// Throws InputError.
std::vector<MadGraphSubprocess> subprocesses_in(const std::string& header,
                                                const std::string& source, const ParamCard& card);

}  // namespace unsmear

#pragma once

#include "unsmear/physics/plugin.h"

namespace unsmear {

/// Returns the amplitude of pp → t H j in the t channel at leading order, with five flavours, no
/// widths and no mixing, and
///   L = −(y_t/√2) [cos α t̄t + (2/3) i sin α t̄γ₅t] H.
/// The outgoing particles are t, H and the light quark. The parameter `alpha` is in radians.
const unsmear_plugin& thj_matrix_element();

}  // namespace unsmear

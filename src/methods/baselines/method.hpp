#pragma once

#include "unsmear/common/method.hpp"

namespace unsmear {

/// Returns whether the card asks for an INN, a GAN, a VAE, an MMD loss or Cartesian coordinates.
bool is_baseline(const Analysis& analysis);

extern const Method baseline_method;

}  // namespace unsmear

#pragma once

#include <functional>

namespace unsmear {

/// What a training with one weight of the penalty has reached.
struct LambdaTrial {
  double lambda = 0;
  double sculpting = 0;   ///< The excess JSD over the aim for it, so that up to 1 will do.
  double efficiency = 0;  ///< The background's efficiency.
};

/// Rounds to two significant digits, which a user can copy into a card.
double rounded_lambda(double lambda);

/// Looks for the weakest penalty that will do: first none, then from `first` on in a few steps of
/// log λ, by extrapolation until the aim is bracketed and then by interpolation. Returns the trial
/// with the lowest efficiency among those that will do, or else the one that sculpts least.
LambdaTrial search_lambda(double first, const std::function<LambdaTrial(double)>& train);

}  // namespace unsmear

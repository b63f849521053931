#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "unsmear/base/random.hpp"

namespace unsmear {

/// Returns log Σ exp(term), without overflow.
inline double log_sum(std::span<const double> terms) {
  const double largest = std::ranges::max(terms);
  if (terms.size() == 1 || std::isinf(largest)) return largest;
  double sum = 0;
  for (const double term : terms) sum += std::exp(term - largest);
  return largest + std::log(sum);
}

/// Draws the index of a term, with the probability exp(term) / Σ exp.
inline std::size_t draw_index(std::span<const double> terms, Random& random) {
  const double total = log_sum(terms);
  double left = random.uniform();
  for (std::size_t i = 0; i + 1 < terms.size(); ++i) {
    left -= std::exp(terms[i] - total);
    if (left < 0) return i;
  }
  return terms.size() - 1;
}

}  // namespace unsmear

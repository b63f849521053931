// What distance_correlation.py loads.

#include <cstddef>

#include "unsmear/kernels/distance_correlation.hpp"

extern "C" double unsmear_distance_correlation(std::size_t events, std::size_t width,
                                               const double* x, const double* y,
                                               const double* weights, double* gradient) {
  return unsmear::squared_distance_correlation({x, events}, {y, events * width}, {weights, events},
                                               {gradient, events});
}

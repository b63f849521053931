#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"

namespace unsmear {

struct HistogramOptions {
  std::filesystem::path weights;  ///< The weights.h5 of `xsec`.
  std::string expression;         ///< An expression in that file's truth columns.
  std::vector<double> bins;       ///< The edges.
  std::string slice_expression;   ///< A second variable, or empty.
  std::vector<double> slice_bins;
  std::string where;  ///< A further cut, or empty.
  bool normalised = false;
  std::vector<std::string> without;  ///< Sources to leave out.
  /// What to test against, in pb in each bin, with uncorrelated errors. Either may be empty.
  std::vector<double> prediction, prediction_errors;
};

/// Sums the weights of an unbinned result in bins. Returns JSON with the `values` in pb, slice
/// after slice, each source's `covariance` and any `test` of the prediction.
std::string histogram(const HistogramOptions& options, const Monitor& monitor);

}  // namespace unsmear

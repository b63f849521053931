#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/exec/options.hpp"

namespace unsmear {

struct AdaptOptions {
  std::filesystem::path model;
  EventSources data;
  EventSources simulation;
  EventSources truth;  ///< The simulation's, where the card joins it from other files.
  /// How the simulation is read. `run.overrides` apply to the data, and those of cuts to both.
  std::vector<std::string> simulation_overrides;
  std::size_t iterations = 4;  ///< The maximum number, after the direct fit.
  std::filesystem::path output;
  std::filesystem::path report;  ///< Empty for the output's name with ".html" added.
  std::filesystem::path json;    ///< No JSON is written if this is empty.
  std::filesystem::path pdf;     ///< A folder; empty for none.
  bool resume = false;
  RunOptions run;
};

/// Returns the medians before and after, and the verdict.
std::string adapt(const AdaptOptions& options, const Monitor& monitor);

struct XsecOptions {
  CardSource card;
  CardSource
      analysis;  ///< A card in memory that the key `analysis` may name, as it cannot hold one.
  std::filesystem::path output;  ///< A folder, or with a shard a file.
  Sharing sharing;
  RunOptions run;

  /// Returns the card that the key `analysis` names.
  [[nodiscard]] CardSource analysis_card(const std::string& name) const {
    return name == analysis.name ? analysis : name;
  }
};

/// Returns the cross sections and the verdict.
std::string xsec(const XsecOptions& options, const Monitor& monitor);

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

#pragma once

#include "unsmear/exec/options.hpp"

namespace unsmear {

struct MeasureOptions {
  std::filesystem::path model;
  EventSources data;
  std::filesystem::path plugin;  ///< A matrix element, in place of the built-in one.
  EventSources calibration;      ///< Simulated events, for pseudo-experiments.
  OutputTarget output;
  std::filesystem::path json;  ///< The fit. Empty for none.
  Sharing sharing;
  RunOptions run;
};

/// Writes each event's likelihood, and returns the fit to all of them as text.
std::string measure(const MeasureOptions& options, const Monitor& monitor);

}  // namespace unsmear

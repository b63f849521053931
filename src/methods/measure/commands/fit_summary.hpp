#pragma once

#include <optional>
#include <string>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/measure/fit.hpp"
#include "unsmear/measure/pseudo_experiments.hpp"

namespace unsmear {

/// What `measure` says of its fit.
struct FitSummary {
  MeasurementFit fit;
  std::optional<BestFit> calibrated;
  std::size_t events = 0;
  std::size_t counted_events = 0;  ///< The events, counted with their weights.
  std::string nuisance_name;

  [[nodiscard]] std::string text() const;
  /// Returns the fit. With `curves`, it includes −log L of each parameter over its scan.
  [[nodiscard]] Json json(bool curves) const;
};

}  // namespace unsmear

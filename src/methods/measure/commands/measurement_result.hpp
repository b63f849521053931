#pragma once

#include <filesystem>

#include "unsmear/io/writer.hpp"
#include "unsmear/measure/commands/integration.hpp"

// These turn the integrals of a measurement into its fit and its output, in a run or in a merge.

namespace unsmear {

/// Consecutive events of the input. Those without flags are integrated.
struct MeasuredRows {
  std::vector<std::uint8_t> flags;
  std::vector<double> weights;
  Batch kept;
};

/// All that the result needs beside the integrals.
struct Measurement {
  // The likelihood is rebuilt from these.
  std::string model;  ///< The file's bytes.
  std::vector<std::string> overrides;
  std::string plugin;  ///< The plug-in's fingerprint. Empty for a built-in matrix element.
  std::uint64_t seed = 1;

  OutputLayout layout;
  std::vector<MeasuredRows> rows;
  /// The selected events of a calibration, if any. Their integrals follow those of the rows.
  Dataset simulated;

  /// The events without flags.
  struct Usable {
    Indices rows;
    std::vector<double> weights;
  };
  [[nodiscard]] Usable usable() const;
};

inline auto fields(MeasuredRows& rows) { return std::tie(rows.flags, rows.weights, rows.kept); }
/// A shard holds only what the pool needs of the simulated events. The model has their schemas.
inline auto fields(Measurement& all) {
  return std::tie(all.model, all.overrides, all.plugin, all.seed, all.layout, all.rows,
                  all.simulated.truth.values, all.simulated.parameters.values,
                  all.simulated.weights);
}

/// A fit takes weights for numbers of events, so its pseudo-experiments have this many.
std::size_t events_counted(std::span<const double> weights);

/// Fits, writes `output` and, unless that is empty, `json`, and returns the fit as text.
std::string conclude(Measurement measurement, const MeasurementModel& model,
                     const Likelihood& likelihood, const FitSpec& settings,
                     std::span<const EventLikelihood> integrals, const OutputTarget& output,
                     const std::filesystem::path& json, const Monitor& monitor);

}  // namespace unsmear

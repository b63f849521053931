#pragma once

#include <span>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/events/chart.hpp"
#include "unsmear/events/side.hpp"

namespace unsmear {

/// Simulated events of a measurement, the failed ones too.
struct SimulatedEvents {
  Side truth_side;
  Side reco_side;
  // A row or a value for each event.
  std::vector<double> truth_rows, parameters, nuisances, weights;
  Indices selected;               ///< The events that pass the selection, in rising order.
  std::vector<double> reco_rows;  ///< Of those.

  [[nodiscard]] std::size_t size() const { return weights.size(); }
  [[nodiscard]] std::span<const double> truth(std::size_t event) const {
    return std::span(truth_rows).subspan(event * truth_side.width(), truth_side.width());
  }
  [[nodiscard]] std::span<const double> parameters_of(std::size_t event) const {
    const std::size_t count = parameters.size() / size();
    return std::span(parameters).subspan(event * count, count);
  }
  /// Of the i-th selected event.
  [[nodiscard]] const double* reco(std::size_t i) const {
    return &reco_rows[i * reco_side.width()];
  }
  [[nodiscard]] std::vector<double> selected_weights() const;

  /// Removes the `CorruptEvents`, with a warning.
  void set_corrupt_aside(const Analysis& analysis, const Monitor& monitor);

  /// Undoes a file's rounding: gives each truth particle its one mass, and the events no total pT.
  /// Returns the masses. Throws InputError where the events are too far from that.
  std::vector<double> put_on_shell();
};

}  // namespace unsmear

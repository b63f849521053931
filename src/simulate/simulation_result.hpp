#pragma once

#include <limits>

#include "unsmear/dataset/cut_flow.hpp"
#include "unsmear/exec/shared_work.hpp"
#include "unsmear/simulate/tally.hpp"

// From the chunks of a simulation to its output, in a run or in a merge.

namespace unsmear {

/// All that the output needs beside the chunks.
struct SimulationPlan {
  std::string name;  ///< The card's path.
  std::string card;
  std::string plugin;  ///< Its name and fingerprint, or empty.
  std::string lhe;
  std::uint64_t seed = 1;
  std::size_t rows = 0;
  std::size_t max_events = std::numeric_limits<std::size_t>::max();  ///< Those of the LHE file.
  bool keep_failed = true;
  bool is_drawn = false;  ///< From a matrix element.
  /// Then each parameter point has as many events, whatever its cross section, so that the selected
  /// part of the events is not that of the cross section.
  bool parameters_vary = false;
};

inline auto fields(SimulationPlan& plan) {
  return std::tie(plan.name, plan.card, plan.plugin, plan.lhe, plan.seed, plan.rows,
                  plan.max_events, plan.keep_failed, plan.is_drawn, plan.parameters_vary);
}

struct SimulationResult {
  Tally tally;
  CutFlow cut_flow;
  ColumnSchema schema;

  /// Counts the next chunk, up to the plan's last row. Throws InputError where so many events have
  /// given no row that the selection must be a mistake.
  void add(const SimulationPlan& plan, std::string_view chunk);
};

/// Writes the chunks that `result` has counted, and tells the user of them.
void conclude(const SimulationPlan& plan, const SimulationResult& result, const WorkUnits& chunks,
              const std::filesystem::path& output, const Monitor& monitor);

}  // namespace unsmear

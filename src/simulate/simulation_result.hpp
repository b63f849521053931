#pragma once

#include <cstddef>
#include <limits>

#include "unsmear/dataset/cut_flow.hpp"
#include "unsmear/exec/shared_work.hpp"
#include "unsmear/simulate/chunk.hpp"

// From the chunks of a simulation to its output, in a run or in a merge.

namespace unsmear {

/// The counts and the normalisation of a run.
class Tally {
 public:
  void add(const SimulatedChunk& chunk);

  /// Returns that of all generated events: the mean of the chunks' estimates, each counted by its
  /// events.
  [[nodiscard]] CrossSection cross_section() const;
  /// Returns that of the events that pass all cuts.
  [[nodiscard]] CrossSection selected_cross_section() const;
  /// Returns the part of the cross section that lay above the unweighting bound.
  [[nodiscard]] double lost_weight() const { return excess / (sum_of_weights + excess); }

  /// Returns the rows that the chunks before number `index` are all but sure to give, where this
  /// tally has only some of them, as in a shard. Where it has all, those are its own.
  [[nodiscard]] std::size_t min_rows_before(std::size_t index) const;

  std::size_t chunks = 0;
  std::size_t rows = 0;
  std::size_t generated = 0;
  std::size_t abandoned = 0;  ///< By Pythia.
  std::size_t selected = 0;
  double sum_of_weights = 0;  ///< Of the generated events.
  double excess = 0;          ///< The weight that unweighting has cut off them.
  bool is_weighted = false;   ///< Some row's weight is not 1.

 private:
  double squared_rows_ = 0;
  double squared_weights_ = 0;
  double selected_weights_ = 0;
  double selected_squared_weights_ = 0;
  double estimated_events_ = 0;
  double sum_of_estimates_ = 0;
  double variance_of_sum_ = 0;
  double stated_error_ = 0;
};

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

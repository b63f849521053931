#pragma once

#include <cstdint>

#include "unsmear/simulate/detector.hpp"
#include "unsmear/simulate/generator.hpp"

namespace unsmear {

/// Takes events through a card's cuts to its rows. The shower, the detector and each definition
/// are computed only once a cut or a column needs them.
class Simulator {
 public:
  /// Starts Pythia and Delphes and checks the card against them. Throws InputError.
  explicit Simulator(Simulation simulation);

  /// Call it before the fork that runs the chunk.
  void prepare(const ChunkRequest& request);

  /// Pythia keeps statistics and caches from event to event, so each chunk needs a fresh fork.
  SimulatedChunk run(const ChunkRequest& request);

 private:
  void check_parameter_names() const;
  void check_names(const Formula& formula) const;
  [[nodiscard]] ColumnInfo describe(const SimulatedColumn& column);

  void begin_event(std::uint64_t seed, std::uint64_t number);
  Column source(const std::string& name);
  Column value(const Formula& formula);
  /// Counts the cuts from `first` to `last` that pass before one fails.
  std::size_t passed(std::size_t first, std::size_t last);

  EventFate next_event(Batch& rows);
  std::uint32_t add_rows(bool is_selected, Batch& rows);

  Simulation card_;
  Generator generator_;
  Detector detector_;
  std::size_t early_cuts_ = 0;  ///< So many cuts can veto an event before its shower.
  SimulatedChunk empty_chunk_;

  std::uint64_t number_ = 0;
  Random random_{0};
  Batch values_;
  bool detector_has_event_ = false;
};

}  // namespace unsmear

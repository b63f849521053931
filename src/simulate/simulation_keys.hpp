#pragma once

#include "unsmear/simulate/simulation.hpp"
#include "unsmear/spec/keys.hpp"

// The keys of a simulation card. An entry is a table as the card has it, where that differs from
// what `Simulation` keeps.

namespace unsmear {

/// The card's top level.
struct SimulationTables {
  std::string extends;
  bool keep_failed = true;
  std::string lhe;
  std::optional<Deferred> theory, parameters, generator_cuts, pythia, delphes, define, selection,
      precuts, truth, reco, row_for_each;

  /// Returns whether a matrix element gives the hard events.
  [[nodiscard]] bool is_drawn() const { return theory || parameters; }
};

struct ColumnEntry {
  std::optional<Deferred> from;
  std::size_t length = 0;
  std::optional<bool> is_integer;
};

struct ParameterEntry : ParameterSpec {
  std::optional<double> value;
  std::optional<std::array<double, 2>> interval;
};

const KeyTable<SimulationTables>& simulation_keys();
/// Returns those keys of [delphes] that are not the names of modules.
const KeyTable<Simulation>& delphes_keys();
const KeyTable<ColumnEntry>& column_keys();
const KeyTable<ParameterEntry>& drawn_parameter_keys();
const KeyTable<OutgoingCut>& generator_cut_keys();

/// Reads [theory], [parameters] and [generator_cuts]. Throws InputError.
DrawnProcess read_drawn_process(const SimulationTables& tables);

}  // namespace unsmear

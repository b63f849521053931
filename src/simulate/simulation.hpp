#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/expr/expression.hpp"
#include "unsmear/physics/phase_space.hpp"
#include "unsmear/spec/theory.hpp"

namespace unsmear {

/// What a simulation card says of hard events that are drawn from a matrix element.
struct DrawnProcess {
  TheorySpec theory;
  std::vector<ParameterSpec> parameters;    ///< A fixed one has a range with equal ends.
  std::map<std::size_t, OutgoingCut> cuts;  ///< By the place among the outgoing particles.

  [[nodiscard]] bool has_a_range() const {
    return std::ranges::any_of(parameters, [](const auto& p) { return p.range[0] != p.range[1]; });
  }
};

/// One of a card's expressions.
struct Formula {
  std::string where;               ///< Such as "selection.jets".
  Expression expression;           ///< With its definitions written out.
  std::vector<std::string> names;  ///< The definitions and sources that it names.
  /// What it needs of Pythia and Delphes, also through definitions.
  std::vector<std::string> sources;
};

struct SimulatedColumn {
  std::string name;
  Formula from;
  bool is_reco = false;    ///< Then it is zero in events that fail the selection.
  std::size_t length = 0;  ///< Lists are cut or padded with zeros to this length, unless it is 0.
  bool is_integer = false;
};

/// What a simulation card says.
struct Simulation {
  using Settings = std::vector<std::pair<std::string, std::string>>;

  /// The card as JSON, with its overrides and all that it extends.
  std::string text;
  std::vector<std::filesystem::path> inputs;  ///< The cards, and the files that they name.

  Settings pythia;
  std::filesystem::path slha;  ///< The spectrum that `pythia` names as SLHA:file, or empty.
  /// Pythia makes the hard process, unless one of these two gives it.
  std::filesystem::path lhe;
  std::optional<DrawnProcess> drawn;
  /// The matrix element of `drawn`, unless it is built in. A card cannot name it.
  std::filesystem::path plugin;

  std::filesystem::path delphes_card;
  Settings delphes;       ///< Named as in Tcl, "Module::Parameter".
  double eta_max = 1e30;  ///< Particles beyond it are not given to Delphes.

  bool keep_failed = true;
  std::map<std::string, Formula> definitions;
  /// The pre-cuts, unless failed events are kept, and then the selection.
  std::vector<Formula> cuts;
  /// A list of conditions. Each true one gives a row.
  std::optional<Formula> row_for_each;
  std::vector<SimulatedColumn> columns;

  /// What any of the expressions needs of Pythia and Delphes.
  std::vector<std::string> sources;
};

/// The files that a card names lie relative to it, and those in overrides relative to the working
/// folder. Whatever is wrong is an InputError.
Simulation read_simulation(const std::filesystem::path& card,
                           std::span<const std::string> overrides = {});

/// Returns the entries of a card that name a file, or may do so, as JSON pointers.
std::vector<std::string> file_keys(const Json& card);

/// Returns the simulation whose `text` this is.
Simulation parse_simulation(const std::string& text);

}  // namespace unsmear

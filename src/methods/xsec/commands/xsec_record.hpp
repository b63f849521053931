#pragma once

#include <string>
#include <vector>

#include "unsmear/exec/unit_files.hpp"
#include "unsmear/xsec/variations.hpp"

// What `xsec` hands from its work units to its outputs, in one process or through shards.

namespace unsmear {

/// The context that all work units share.
struct XsecRecord {
  std::string card;  ///< The card's tables, as JSON.
  std::uint64_t seed = 1;
  CrossSections nominal;
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<std::string> warnings;
  std::string model;  ///< Empty where the method has no flow.
  std::string corrections;
  /// The blocks of weights.h5 and of the events' file. Each is empty where the file is not written.
  std::optional<std::size_t> weight_blocks, event_blocks;
};

/// Writes the folder's files, and returns the result as text. The work units are the variations'
/// results, and then those of weights.h5 and of the events' file. No file replaces one of `inputs`.
std::string write_cross_sections(const WorkUnits& work_units, const std::filesystem::path& folder,
                                 std::vector<std::filesystem::path> inputs, const Monitor& monitor);

/// Throws InputError where the outputs could not be written, or would replace one of `inputs` or a
/// file that no earlier xsec wrote.
void check_cross_section_folder(const std::filesystem::path& folder,
                                const std::vector<std::filesystem::path>& inputs,
                                const CrossSectionSpec& spec);

inline auto fields(CrossSections::Alternative& a) {
  return std::tie(a.name, a.values, a.errors, a.noise);
}
/// These are the members that `XsecAnalysis::nominal` sets.
inline auto fields(CrossSections& a) {
  return std::tie(a.observables, a.luminosity, a.values, a.fitted, a.prediction, a.truth,
                  a.adaptation, a.observed_events, a.background_events, a.fakes, a.efficiency,
                  a.extrapolated, a.cross_checks, a.predictions);
}
inline auto fields(VariationResult& a) {
  return std::tie(a.values, a.truth, a.is_converged, a.weights, a.event_weights, a.covariances,
                  a.gap_covariances);
}
inline auto fields(XsecRecord& a) {
  return std::tie(a.card, a.seed, a.nominal, a.facts, a.warnings, a.model, a.corrections,
                  a.weight_blocks, a.event_blocks);
}

}  // namespace unsmear

#pragma once

#include <map>
#include <string>
#include <vector>

#include "unsmear/io/packed_columns.hpp"
#include "unsmear/jobs/piece_files.hpp"
#include "unsmear/xsec/trials.hpp"

// What `xsec` hands from its pieces of work to its outputs, in one process or through shards.

namespace unsmear {

/// The work's context.
struct XsecRecord {
  std::string card;  ///< Its tables, as JSON.
  std::uint64_t seed = 1;
  CrossSections nominal;
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<std::string> warnings;
  std::string model;
  std::string corrections;
};

/// Some observed or background events with their samples, but without weights.
struct EventBlock {
  Batch events;
  Batch samples;
};

/// The pieces are the trials' results, then an `OutputLayout`, then the `EventBlock`s. Writes the
/// folder's files, and returns the result as text. No file replaces one of `inputs`.
std::string write_cross_sections(const Pieces& pieces, const std::filesystem::path& folder,
                                 std::vector<std::filesystem::path> inputs, const Monitor& monitor);

/// Throws InputError where the outputs could not be written, or would replace one of `inputs` or a
/// file that no earlier xsec wrote.
void check_cross_section_folder(const std::filesystem::path& folder,
                                const std::vector<std::filesystem::path>& inputs,
                                const std::string& events_file);

inline auto fields(Estimate& a) { return std::tie(a.value, a.error); }
inline auto fields(Convergence::Step& a) { return std::tie(a.change, a.chi2); }
inline auto fields(Convergence& a) { return std::tie(a.steps, a.moments, a.is_converged); }
inline auto fields(RecoAgreement& a) {
  return std::tie(a.name, a.before, a.after, a.p_value, a.distance);
}
inline auto fields(Adaptation& a) { return std::tie(a.convergence, a.reco, a.effective_events); }
inline auto fields(CrossSections::Alternative& a) { return std::tie(a.name, a.values, a.errors); }
/// What `Study::nominal` sets.
inline auto fields(CrossSections& a) {
  return std::tie(a.observables, a.luminosity, a.values, a.fitted, a.prediction, a.truth,
                  a.adaptation, a.observed_events, a.background_events, a.fakes, a.efficiency,
                  a.extrapolated, a.cross_checks, a.predictions);
}
inline auto fields(TrialResult& a) {
  return std::tie(a.values, a.truth, a.is_converged, a.event_weights);
}
inline auto fields(XsecRecord& a) {
  return std::tie(a.card, a.seed, a.nominal, a.facts, a.warnings, a.model, a.corrections);
}
inline auto fields(EventBlock& a) { return std::tie(a.events, a.samples); }

}  // namespace unsmear

#pragma once

#include "unsmear/base/four_vector.hpp"
#include "unsmear/dataset/draft/card_draft.hpp"
#include "unsmear/io/reader.hpp"

// What `init` concludes beyond the role of each column: from further columns, and from the first
// events.

namespace unsmear {

/// Returns each expression's values in the first events of the draft's files, in their own unit.
std::vector<Column> first_values(const EventSources& sources, const CardDraft& draft,
                                 std::span<const std::string> expressions);

/// An entry of the draft, with its particles in the first events.
struct Examined {
  [[nodiscard]] FourVector at(std::size_t event, std::size_t item = 0) const {
    return item < values.count(event) ? FourVector::load(&values.event(event)[4 * item])
                                      : FourVector();
  }

  CardDraft::Entry* entry;
  Column values;
};

/// Returns the active particles among the `entries`.
std::vector<Examined> examined(const EventSources& sources, const CardDraft& draft,
                               std::vector<CardDraft::Entry>& entries);

/// The particles of a generator's record, as expressions for lists that lie side by side.
struct RecordColumns {
  std::string particles, id, mother_id;
};

/// Adds the decays that nearly all events have, with their products as the truth. Returns whether
/// there are any. Defined in recorded_decays.cpp.
bool add_recorded_decays(const EventSources& sources, RecordColumns record, CardDraft& draft);

/// Turns each truth particle that is the sum of two others into a resonance, and adds one for each
/// sum whose mass is narrow. Defined in resonances.cpp.
void add_resonances(const EventSources& sources, CardDraft& draft);

/// Says of each reco object which truth particles it measures. Defined in measured_particles.cpp.
void add_measured_particles(const EventSources& sources, CardDraft& draft);

/// Returns the b-tag and the charge of these particles, where the file has them. Their columns have
/// the `form`. Defined in reco_columns.cpp.
std::vector<NamedExpression> attributes_among(const ColumnSchema& schema, const ColumnRoles& roles,
                                              const std::string& particles, const ColumnInfo& form);

/// Returns whether a name says that it is a missing pT.
bool names_missing_pt(const std::string& name);

/// Returns the expression of the detector's missing pT, or nothing if no plain columns hold one.
std::optional<std::string> missing_pt_among(const ColumnSchema& schema, const ColumnRoles& roles);

}  // namespace unsmear

#include "unsmear/xsec/card/cross_section.hpp"

#include "unsmear/base/errors.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/config/tables.hpp"

namespace unsmear {
namespace {

bool names_files(const std::string& key) {
  return key == "files" || key == "truth_files" || key == "analysis" || key == "corrections";
}

/// Makes the card's own file names relative to the card. `written` is the same table without the
/// overrides.
void place_files(Json& table, const Json& written, const std::filesystem::path& card) {
  for (auto entry = table.begin(); entry != table.end(); ++entry) {
    if (!written.contains(entry.key()) || entry.key() == "fiducial" || entry.key() == "stress")
      continue;
    if (entry->is_object()) {
      place_files(*entry, written[entry.key()], card);
    } else if (names_files(entry.key()) && *entry == written[entry.key()]) {
      // A single value is a range of itself.
      for (auto& file : *entry) {
        if (file.is_string()) file = beside_card(card, file.get<std::string>());
      }
    }
  }
}

}  // namespace

Json read_cross_section_card(const CardSource& source, std::span<const std::string> overrides,
                             const std::function<void(Json&)>& expand) {
  Json tables = read_tables(source, overrides);
  place_files(tables, read_tables(source), source.name);
  in_context(source.name.string(), [&] {
    if (expand) expand(tables);
    cross_section_from_json(tables);
  });
  return tables;
}

Json without_files(Json tables) {
  for (auto entry = tables.begin(); entry != tables.end(); ++entry) {
    if (entry->is_object()) {
      *entry = without_files(*entry);
    } else if (names_files(entry.key())) {
      *entry = nullptr;
    }
  }
  return tables;
}

}  // namespace unsmear

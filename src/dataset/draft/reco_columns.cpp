#include <algorithm>
#include <ranges>

#include "unsmear/base/format.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/dataset/draft/guesses.hpp"
#include "unsmear/expr/expression.hpp"

namespace unsmear {
namespace {

/// Returns the place of the first pattern that fits the word, or their number if none does.
std::size_t rank_among(const std::string& word, std::initializer_list<std::string_view> patterns) {
  return std::ranges::find_if(patterns, [&](auto own) { return is_among(word, own); }) -
         patterns.begin();
}

/// Returns a name without separators and capitals: "d_met_phi" is "dmetphi".
std::string run_together(const std::string& name) { return join(words_of(name), ""); }

/// Returns the column whose name is this stem and one of the endings.
const ColumnInfo* with_ending(const ColumnSchema& schema, const std::string& stem,
                              std::string_view endings) {
  const auto found = std::ranges::find_if(schema, [&](const ColumnInfo& column) {
    const auto name = run_together(column.name);
    return column.shape.empty() && name.starts_with(stem) &&
           is_among(name.substr(stem.size()), endings);
  });
  return found != schema.end() ? &*found : nullptr;
}

/// Returns the missing pT of which this column holds the azimuth, px, or both components.
std::optional<std::string> missing_pt_with(const ColumnSchema& schema, const ColumnInfo& column) {
  const auto own = quote_name(column.name), name = run_together(column.name);
  if (column.shape == std::vector<std::size_t>{2} && !column.jagged)
    return formatted("missing({0}[0], {0}[1])", own);
  if (!column.shape.empty()) return std::nullopt;
  if (name.ends_with("phi")) {
    const auto stem = name.substr(0, name.size() - 3);
    const auto* size = with_ending(schema, stem, "pt met et");
    if (size == nullptr) size = with_ending(schema, stem, " ");
    if (size == nullptr) return std::nullopt;
    return formatted("missing({0} * cos({1}), {0} * sin({1}))", quote_name(size->name), own);
  }
  const auto* py =
      name.ends_with('x') ? with_ending(schema, name.substr(0, name.size() - 1), "y") : nullptr;
  if (py == nullptr || !is_among(words_of(column.name).back(), "x px ex mpx metx"))
    return std::nullopt;
  return formatted("missing({}, {})", own, quote_name(py->name));
}

}  // namespace

std::vector<NamedExpression> attributes_among(const ColumnSchema& schema, const ColumnRoles& roles,
                                              const std::string& particles,
                                              const ColumnInfo& form) {
  const auto owner = run_together(particles);
  const bool is_lepton = is_among(owner, "*muon* *electron* *lep* el ele mu");
  const std::initializer_list<std::string_view> charges{"charge q"},
      // The taggers of CMS come from the newest to the oldest.
      btags{"btag btags", "btagupartak4b", "btagpnetb", "btagdeepflavb",
            "btagdeepb",  "btagcsvv2",     "*btagged*", "btag*"};
  const auto& patterns = is_lepton ? charges : btags;
  std::size_t best = patterns.size();
  std::vector<NamedExpression> found;
  for (const auto& column : schema) {
    const auto role = roles.of_numbers(column.name);
    // A tagger's efficiency follows from the jet's true flavour.
    const bool is_efficiency = is_among(run_together(column.name), "*tageff*");
    if (is_efficiency || column.jagged != form.jagged || column.shape != form.shape ||
        (role != ColumnRole::reco && role != ColumnRole::unknown)) {
      continue;
    }
    // A bare name belongs to the padded array of its length.
    auto name = run_together(column.name);
    const auto singular = owner.substr(0, owner.size() - (owner.ends_with('s') ? 1 : 0));
    if (!name.starts_with(singular) && form.shape.empty()) continue;
    if (name.starts_with(singular))
      name.erase(0, (name.starts_with(owner) ? owner : singular).size());
    if (const std::size_t rank = rank_among(name, patterns); rank < best) {
      best = rank;
      found = {{is_lepton ? "charge" : "btag", quote_name(column.name)}};
    }
  }
  return found;
}

bool names_missing_pt(const std::string& name) {
  return std::ranges::any_of(words_of(name),
                             [](const auto& word) { return is_among(word, "met pfmet missing*"); });
}

std::optional<std::string> missing_pt_among(const ColumnSchema& schema, const ColumnRoles& roles) {
  // Of several estimates the plain one is the usual, and otherwise that with the shortest name.
  std::optional<std::string> found;
  std::pair<std::size_t, std::size_t> best;
  for (const auto& column : schema) {
    if (!names_missing_pt(column.name) || roles.of_particles(column.name) != ColumnRole::reco)
      continue;
    const std::pair rank(rank_among(run_together(column.name), {"met* missing*", "puppi*", "pf*"}),
                         column.name.size());
    if (auto own = missing_pt_with(schema, column); own && (!found || rank < best)) {
      found = std::move(own);
      best = rank;
    }
  }
  return found;
}

}  // namespace unsmear

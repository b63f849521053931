#include "unsmear/dataset/input_checks.hpp"

#include <algorithm>
#include <map>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/dataset/bound_reader.hpp"
#include "unsmear/expr/functions.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {
namespace {

/// Returns the typical pT in the file's own unit, since one factor converts all files of a sample.
std::optional<double> typical_pt_of(const EventSource& source, const Analysis& analysis) {
  BoundReader reader({source}, analysis.data.unit, analysis.definitions);
  if (reader.events() == 0) return std::nullopt;
  const Level level = analysis.task == Task::generate ? Level::truth : analysis.given_level();
  const auto& specs = analysis.objects(level);
  const std::string& table = spelling(level);
  std::vector<Expression> expressions;
  expressions.reserve(specs.size());
  for (const auto& object : specs) {
    expressions.push_back(reader.bind(table + "." + object.name, object.from));
  }
  const Batch events = reader.read(200);
  Batch objects;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    objects.columns[specs[i].name] = in_context(reader.in_batch(table + "." + specs[i].name),
                                                [&] { return evaluate(expressions[i], events); });
  }
  const auto pt = typical_pt(specs, objects);
  return pt ? std::optional(*pt / in_gev(reader.unit())) : pt;
}

}  // namespace

std::optional<double> typical_pt(std::span<const ObjectSpec> specs, const Batch& objects) {
  for (const auto& spec : specs) {
    const Column& column = objects.columns.at(spec.name);
    if (column.width != 4) continue;
    std::vector<double> values;
    for (std::size_t item = 0; item < column.items(); ++item) {
      const auto p = FourVector::load(&column.values[4 * item]);
      if (p.is_finite() && !p.is_absent()) values.push_back(p.pt());
    }
    if (values.size() < 5) break;
    return median(std::move(values));
  }
  return std::nullopt;
}

bool differ_in_unit(double pt, double other_pt) {
  return pt > 200 * other_pt || 200 * pt < other_pt;
}

void check_four_vectors(const std::string& where, const Column& column) {
  if (column.width != 4) return;
  std::size_t spacelike = 0;
  for (std::size_t item = 0; item < column.items(); ++item) {
    const auto p = FourVector::load(&column.values[4 * item]);
    spacelike += !p.is_absent() && p.e < 0.95 * p.momentum().norm() ? 1 : 0;
  }
  if (spacelike >= 3 && 10 * spacelike > column.items()) {
    throw InputError(
        "{}: {} of {} four-vectors have less energy than momentum, so they are not (E, px, py, "
        "pz); wrap the array in ptetaphim(), ptetaphie() or pxpypzm(), or in numbers() if it holds "
        "no particles, or in missing() if it is a missing pT",
        where, spacelike, column.items());
  }
}

void check_missing_pt(const std::string& where, const Column& column) {
  // So many vectors point into one half of the plane by chance once in 10¹².
  constexpr std::size_t enough = 40;
  std::size_t forwards = 0;
  for (std::size_t item = 0; item < column.items(); ++item) {
    const auto p = FourVector::load(&column.values[4 * item]);
    if (p.px < 0 || std::abs(p.py) > 6.3) return;
    forwards += p.px > 0 ? 1 : 0;
  }
  if (forwards < enough) return;
  throw InputError(
      "{}: its px is never negative, and its py looks like an angle; missing() takes px and py, as "
      "in missing(pt * cos(phi), pt * sin(phi))",
      where);
}

// No collider gives most particles a pT of several TeV.
void check_unit(const Dataset& sample) {
  for (const auto* table : {&sample.given(), &sample.sampled()}) {
    const auto slot = std::ranges::find_if(table->schema.slots(), &Slot::has_particles);
    if (slot == table->schema.slots().end()) continue;
    std::size_t hard = 0;
    for (std::size_t e = 0; e < sample.size(); ++e)
      hard += slot->particle((*table)[e]).pt() > 5000 ? 1 : 0;
    if (2 * hard > sample.size()) {
      throw InputError(
          "'{}' mostly has a pT above 5000, which looks like MeV; set unit = \"MeV\" under [data], "
          "or \"GeV\" if it is that",
          slot->name);
    }
  }
}

void check_files_differ(const EventSources& sources) {
  std::map<std::pair<std::filesystem::path, std::string>, std::string> seen;
  for (const auto& source : expand_sources(sources)) {
    if (source.arrays) continue;
    const auto [first, is_new] =
        seen.emplace(std::pair(weakly_canonical(source.path), source.tree), source.name);
    if (!is_new) {
      throw InputError("'{}' and '{}' are the same events; name each file once", first->second,
                       source.name);
    }
  }
}

void check_files_share_unit(const Analysis& analysis) {
  const auto sources = expand_sources(analysis.data.files);
  std::optional<std::pair<std::string, double>> first;
  for (std::size_t i = 0; sources.size() > 1 && i < sources.size(); ++i) {
    const auto pt = typical_pt_of(sources[i], analysis);
    if (!pt) continue;
    if (!first) first.emplace(sources[i].name, *pt);
    if (differ_in_unit(*pt, first->second)) {
      throw InputError(
          "the typical pT is {:.3g} in '{}' but {:.3g} in '{}', as if one were in MeV and the "
          "other in GeV; a sample needs one unit",
          first->second, first->first, *pt, sources[i].name);
    }
  }
}

void collect_filter_inputs(const Expression& expression, std::vector<std::string>& names,
                           bool in_filter) {
  // An attribute's NaN counts only where its particle is kept, and the object then holds it.
  if (expression.calls("finite") || expression.calls(attribute_of)) return;
  if (expression.calls(padded_like)) {
    collect_filter_inputs(expression.arguments[0], names, in_filter);
    return;
  }
  if (in_filter && expression.kind == Expression::Kind::name) collect_names(expression, names);
  const bool reduces =
      std::ranges::any_of(std::array{"min", "max", "any", "all"},
                          [&](const char* name) { return expression.calls(name); });
  for (std::size_t i = 0; i < expression.arguments.size(); ++i) {
    collect_filter_inputs(expression.arguments[i], names,
                          in_filter || reduces || (expression.calls("[]") && i == 1));
  }
}

}  // namespace unsmear

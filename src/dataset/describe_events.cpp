#include <algorithm>
#include <cmath>
#include <limits>

#include "unsmear/base/setting.hpp"
#include "unsmear/dataset/bound_reader.hpp"
#include "unsmear/dataset/commands.hpp"
#include "unsmear/io/provenance.hpp"

namespace unsmear {
namespace {

/// An overview of all columns takes its ranges from this many events.
constexpr std::int64_t overview_events = 100'000;

struct ColumnSummary {
  std::int64_t count = 0, not_finite = 0;
  long double sum = 0;
  double min = std::numeric_limits<double>::infinity(), max = -min;

  void add(const Column& column) {
    for (const double value : column.values) {
      if (!std::isfinite(value)) {
        ++not_finite;
        continue;
      }
      ++count;
      sum += value;
      min = std::min(min, value);
      max = std::max(max, value);
    }
  }
};

std::string type_of(const ColumnInfo& info) {
  constexpr std::array names{"float32", "float64", "int32", "int64", "uint64", "int64?", "uint64?"};
  std::string type =
      info.four_vectors ? "four-vector" : names.at(static_cast<std::size_t>(info.storage));
  if (info.jagged) type += "[]";
  for (std::size_t i = 0; i < info.shape.size() && !info.four_vectors; ++i) {
    type += formatted("[{}]", info.shape[i]);
  }
  return type;
}

/// Adds the expressions' summaries to `result`, and returns the number of events.
std::int64_t summarise_columns(BoundReader& reader, std::span<const std::string> texts, bool whole,
                               const Monitor& monitor, Json& result) {
  std::vector<Expression> expressions;
  for (const auto& text : texts) {
    expressions.push_back(reader.bind_as_stored("--column " + text, text));
  }
  const auto total = reader.events();
  std::vector<ColumnSummary> summaries(texts.size());
  std::int64_t events = 0;
  for (Batch batch; (whole || !total || events < overview_events) &&
                    (batch = reader.read(whole ? 10'000 : 1000)).events > 0;) {
    monitor.stop_if_cancelled();
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const bool is_column = expressions[i].kind == Expression::Kind::name;
      summaries[i].add(in_context(reader.in_batch("--column " + texts[i]), [&] {
        return evaluate(expressions[i], batch, is_column ? Padding::kept : Padding::left_out);
      }));
    }
    events += static_cast<std::int64_t>(batch.events);
    monitor.progress({"reading", events, total.value_or(0)});
  }
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const auto* info = reader.reader().find(texts[i]);
    const auto& s = summaries[i];
    result[texts[i]] = {{"type", info != nullptr ? type_of(*info) : "expression"},
                        {"events_read", events},
                        {"count", s.count},
                        {"not_finite", s.not_finite},
                        {"sum", static_cast<double>(s.sum)},
                        {"min", s.min},
                        {"max", s.max}};
  }
  return total.value_or(events);
}

Json events_json(const EventSources& sources, std::span<const std::string> columns,
                 const Monitor& monitor) {
  BoundReader whole(sources, std::nullopt, {});
  Reader& reader = whole.reader();
  Json result{{"source", reader.name()},       {"events", 0},
              {"columns", Json::object()},     {"particles", Json::object()},
              {"not_numbers", Json::object()}, {"provenance", Json::object()}};
  if (reader.unit()) result["unit"] = spelling(*reader.unit());
  if (!columns.empty()) {
    result["events"] = summarise_columns(whole, columns, true, monitor, result["columns"]);
    return result;
  }

  // The datasets of an HDF5 file may differ in length, and are read in groups that do not.
  const bool is_one_table = reader.events().has_value();
  std::map<std::optional<std::int64_t>, std::vector<std::string>> groups;
  for (const auto& column : reader.schema()) {
    groups[is_one_table ? std::nullopt : reader.events({&column.name, 1})].push_back(column.name);
    if (holds_particles(column)) result["particles"][column.name] = "(E, px, py, pz)";
  }
  for (const auto& [length, names] : groups) {
    BoundReader group(sources, std::nullopt, {});
    result["events"] = summarise_columns(group, names, false, monitor, result["columns"]);
  }
  for (const auto& particle : recognise_particles(reader.schema())) {
    result["particles"][particle.name] = particle.expression;
  }
  if (const auto files = files_of(sources); files.size() == 1 && sources.size() == 1) {
    const auto provenance = read_provenance(files[0]);
    if (provenance.contains("unsmear_version")) result["provenance"] = provenance;
  }
  for (const auto& [name, holds] : reader.skipped()) result["not_numbers"][name] = holds;
  return result;
}

std::string events_text(const Json& events) {
  std::string text =
      formatted("{}: {} events", events["source"].get<std::string>(), events["events"].dump());
  if (events.contains("unit")) text += ", in " + events["unit"].get<std::string>();
  std::size_t width = 6;
  for (const auto& [name, column] : events["columns"].items()) {
    width = std::max(width, std::min<std::size_t>(name.size(), 50));
  }
  std::int64_t read = 0;
  for (const auto& column : events["columns"])
    read = std::max(read, column["events_read"].get<std::int64_t>());
  if (read < events["events"])
    text += formatted(", of which the table describes the first {}", read);
  text += formatted("\n\n{:<{}}  {:<16} {:>10} {:>12} {:>12} {:>12}\n", "column", width, "type",
                    "values", "min", "mean", "max");
  for (const auto& [name, column] : events["columns"].items()) {
    const auto count = column["count"].get<std::int64_t>();
    text +=
        formatted("{:<{}}  {:<16} {:>10}", name, width, column["type"].get<std::string>(), count);
    if (count > 0) {
      text += formatted(" {:>12.6g} {:>12.6g} {:>12.6g}", column["min"].get<double>(),
                        column["sum"].get<double>() / static_cast<double>(count),
                        column["max"].get<double>());
    }
    if (column["not_finite"] != 0) {
      text += formatted("  and {} NaN or infinite", column["not_finite"].dump());
    }
    if (column["events_read"] != read) {
      text += formatted("  (in {} events)", column["events_read"].dump());
    }
    text += '\n';
  }
  for (const auto& [key, title] : {std::pair{"particles", "Particles:"},
                                   {"not_numbers", "Not read as numbers:"},
                                   {"provenance", "Written by unsmear:"}}) {
    if (!events[key].empty()) text += formatted("\n{}\n", title);
    for (const auto& [name, value] : events[key].items()) {
      // A card would fill the screen, and --json has it.
      if (const auto own = value.get<std::string>();
          own.find('\n') == own.npos && own.size() < 500) {
        text += formatted("  {}: {}\n", name, own);
      }
    }
  }
  return text;
}

}  // namespace

std::string describe_events(const EventSources& sources, std::span<const std::string> columns,
                            bool as_json, const Monitor& monitor) {
  const bool is_one_file = sources.size() == 1 && std::filesystem::is_regular_file(sources[0].name);
  const auto trees = is_one_file ? trees_of(sources[0].name) : std::vector<std::string>();
  if (trees.size() < 2 || !columns.empty()) {
    auto events = events_json(sources, columns, monitor);
    if (trees.size() == 1) events["source"] = sources[0].name + ":" + trees[0];
    return as_json ? json_text(events, 1) + '\n' : events_text(events);
  }
  Json all;
  std::vector<std::string> texts;
  texts.reserve(trees.size());
  for (const auto& tree : trees) {
    texts.push_back(events_text(all["trees"][tree] = events_json(
                                    std::array{sources[0].name + ":" + tree}, columns, monitor)));
  }
  return as_json ? json_text(all, 1) + '\n' : join(texts, "\n");
}

}  // namespace unsmear

#include <algorithm>

#include "unsmear/base/setting.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/dataset/bound_reader.hpp"
#include "unsmear/dataset/commands.hpp"
#include "unsmear/dataset/generator_record.hpp"
#include "unsmear/exec/outputs.hpp"
#include "unsmear/io/numbers.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/io/writer.hpp"

namespace unsmear {
namespace {

/// Returns the type of an expression's integers, which may be null if those of a column in it may.
Storage integer_storage(const Expression& expression, const Reader& reader) {
  std::vector<std::string> names;
  collect_names(expression, names);
  const bool has_nulls = std::ranges::any_of(names, [&](const std::string& name) {
    const auto* column = reader.find(name);
    return column != nullptr && io::is_nullable(column->storage);
  });
  return has_nulls ? Storage::nullable_int64 : Storage::int64;
}

}  // namespace

void convert(const ConvertOptions& options, const Monitor& monitor) {
  const auto files = files_of(options.data);
  check_outputs({options.output.path}, files);
  BoundReader reader(options.data, std::nullopt, {});
  auto wanted = options.columns;
  if (wanted.empty()) {
    for (const auto& column : reader.reader().schema()) wanted.push_back(column.name);
    std::vector<std::string> skipped;
    for (const auto& [name, holds] : reader.reader().skipped()) {
      skipped.push_back(formatted("{} ({})", name, holds));
    }
    if (!skipped.empty()) {
      monitor.warn("these columns are not numbers, and are left out: " + join(skipped));
    }
    if (wanted.empty()) throw InputError("'{}' has no columns of numbers", reader.reader().name());
  }

  OutputLayout layout{.provenance = {{"unsmear_version", version()},
                                     {"command", "convert"},
                                     {"input", join(options.data.names())}}};
  if (reader.reader().unit()) {
    layout.provenance["unit"] = spelling(reader.unit());
  }
  // Later commands take the cross section of `simulate`, and the meaning of its flags, from here.
  if (files.size() == 1 && options.data.size() == 1 && options.columns.empty()) {
    auto earlier = read_provenance(files[0]);
    if (earlier.contains("unsmear_version")) layout.provenance.merge(earlier);
  } else if (keeps_failed_events(options.data)) {
    layout.provenance["flags"] = simulated_flags;
  }
  std::vector<Expression> expressions;
  for (const auto& text : wanted) {
    const auto equals = reader.reader().find(text) != nullptr ? std::string::npos : text.find('=');
    const bool is_named = equals != std::string::npos && text[equals + 1] != '=' &&
                          text.substr(0, equals).find_first_of("[(<>!") == std::string::npos;
    expressions.push_back(
        reader.bind_as_stored("--column " + text, is_named ? text.substr(equals + 1) : text));
    const bool is_copy = expressions.back().kind == Expression::Kind::name;
    auto& info = layout.per_event.emplace_back(
        is_copy ? reader.reader().column(expressions.back().name) : ColumnInfo{text});
    if (is_named) info.name = text.substr(0, equals);
  }

  // Wide files go in short batches, so that memory stays small.
  const std::size_t batch_events = std::clamp<std::size_t>(500'000 / wanted.size(), 500, 16'384);
  const std::int64_t total = reader.events().value_or(0);
  std::unique_ptr<Writer> writer;
  std::int64_t events = 0;
  for (Batch batch; (batch = reader.read(batch_events)).events > 0 || !writer;) {
    monitor.stop_if_cancelled();
    Batch output{.events = batch.events};
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      auto& info = layout.per_event[i];
      const Column& column = output.columns[info.name] =
          in_context(reader.in_batch("--column " + wanted[i]),
                     [&] { return evaluate(expressions[i], batch); });
      if (writer || expressions[i].kind == Expression::Kind::name) continue;
      info.jagged = column.is_list();
      if (!column.integers.empty()) info.storage = integer_storage(expressions[i], reader.reader());
      if (column.width > 1) info.shape = {column.width};
    }
    if (!writer) writer = create_writer(options.output, layout);
    writer->write(output, {});
    monitor.progress({"converting", events += static_cast<std::int64_t>(batch.events), total});
  }
  writer->finish();
  monitor.wrote(options.output.path,
                formatted("wrote {} columns of {} events to '{}'", wanted.size(), events,
                          options.output.path.string()));
}

}  // namespace unsmear

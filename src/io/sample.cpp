#include "unsmear/io/sample.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/io/numbers.hpp"

namespace unsmear::io {
namespace {

std::string form_of(const ColumnInfo& info) {
  std::string form = info.jagged ? "(events, any" : "(events";
  for (const auto length : info.shape) form += formatted(", {}", length);
  return form + (info.four_vectors ? ") of four-vectors" : ")");
}

bool have_one_form(const ColumnInfo& a, const ColumnInfo& b) {
  return a.jagged == b.jagged && a.shape == b.shape && a.four_vectors == b.four_vectors;
}

/// An empty dataset of HDF5 has whatever shape and type NumPy gives to an empty list.
bool has_rows(const EventFile& file, std::size_t column) { return file.events({&column, 1}) != 0; }

/// A text file of one line is an empty table only if that line is a header of this sample. It may
/// also be the last words of a job that has lost its events.
void check_header(const Contents& table, const Contents& sample) {
  if (table.schema.empty() || std::ranges::any_of(sample.schema, [&](const ColumnInfo& column) {
        return table.find(column.name) != nullptr;
      })) {
    return;
  }
  fail("it has no rows, and its header, which begins with '{}', names no column of the other files",
       excerpt(table.schema[0].name));
}

}  // namespace

Sample::Sample(const std::vector<SingleSource>& sources, std::unique_ptr<EventFile>& first) {
  std::vector<std::pair<const SingleSource*, Contents>> empty_tables;
  for (const auto& source : sources) {
    reading(source, [&] {
      auto file = open_source(source);
      if (file->events({}) != 0) {
        add_part(source, *file);
        if (!first) first = std::move(file);
        return;
      }
      if (file->contents().loose_names) empty_tables.emplace_back(&source, file->contents());
      // Where no file holds events, the first that has columns still describes the sample.
      if (parts_.empty() && contents_.schema.empty()) {
        contents_ = file->contents();
        name_ = source.name;
      }
    });
  }
  usages_.resize(contents_.schema.size());
  if (parts_.empty()) return;
  for (const auto& [source, table] : empty_tables) {
    reading(*source, [&] { check_header(table, contents_); });
  }
  settle_types();
}

void Sample::add_part(const SingleSource& source, const EventFile& file) {
  const auto& own = file.contents();
  if (parts_.empty()) {
    contents_ = own;
    name_ = source.name;
    usages_.resize(own.schema.size());
  }
  parts_.push_back({source, file.events({})});

  if (own.unit && unit_source_.empty()) {
    contents_.unit = own.unit;
    unit_source_ = source.name;
  } else if (own.unit && own.unit != contents_.unit) {
    fail("its momenta are in another unit than those of '{}'", unit_source_);
  }
  if (source.tree.empty() && !own.tree.empty()) {
    if (tree_source_.empty()) {
      contents_.tree = own.tree;
      tree_source_ = source.name;
    } else if (own.tree != contents_.tree) {
      fail(
          "its only tree is '{}', but that of '{}' is '{}'; if they are one sample, name each as "
          "FILE:TREE",
          own.tree, tree_source_, contents_.tree);
    }
  }
  for (std::size_t i = 0; i < usages_.size(); ++i) add_column(i, file);
}

void Sample::add_column(std::size_t index, const EventFile& file) {
  const auto& own = file.contents();
  const std::size_t part = parts_.size() - 1;
  auto& column = contents_.schema[index];
  auto& usage = usages_[index];
  // The files of a sample nearly always keep one order, which saves a search.
  const auto* here = index < own.schema.size() && own.schema[index].name == column.name
                         ? &own.schema[index]
                         : own.find(column.name);
  if (here != nullptr && !has_rows(file, here - own.schema.data())) return;
  if (here != nullptr && !usage.shaped) {
    usage.shaped = part;
    column = {column.name, here->storage, here->jagged, here->shape, here->four_vectors};
  }
  if (here == nullptr || !have_one_form(*here, column)) {
    usage.misfit = usage.misfit.value_or(part);
    return;
  }
  if (own.valueless.contains(here->name)) {
    usage.has_nulls = true;
    return;
  }
  column.storage = usage.has_values ? widest(column.storage, here->storage) : here->storage;
  usage.has_values = true;
  if (is_real(here->storage)) {
    usage.real = usage.real.value_or(part);
  } else if (!is_unsigned(here->storage)) {
    usage.signed_parts.push_back(part);
  }
}

void Sample::settle_types() {
  for (std::size_t i = usages_.size(); i-- > 0;) {
    auto& storage = contents_.schema[i].storage;
    if (!usages_[i].has_values) {
      contents_.skip(i, "no values");
      usages_.erase(usages_.begin() + static_cast<std::ptrdiff_t>(i));
      continue;
    }
    // Neither int64 nor uint64 holds the other, so here the values have to decide.
    if (is_unsigned(storage) && has_negatives(i)) {
      storage = is_nullable(storage) ? Storage::nullable_int64 : Storage::int64;
    }
    if (usages_[i].has_nulls) storage = nullable(storage);
  }
}

bool Sample::has_negatives(std::size_t index) const {
  constexpr std::size_t batch_events = 1 << 14;
  const auto& column = contents_.schema[index];
  return std::ranges::any_of(usages_[index].signed_parts, [&](std::size_t part) {
    const auto& source = parts_[part].source;
    return reading(source, [&] {
      const auto file = open_source(source);
      const auto place = locate(column, *file, source);
      for (Column batch = empty_column(column);
           file->read({&place, 1}, batch_events, {&batch, 1}) > 0; batch = empty_column(column)) {
        if (std::ranges::any_of(batch.values, [](double value) { return value < 0; })) return true;
      }
      return false;
    });
  });
}

void Sample::require_everywhere(const ColumnInfo& column) const {
  if (const auto part = usage_of(column).misfit) {
    const auto& source = parts_[*part].source;
    reading(source, [&] { return locate(column, *open_source(source), source); });
  }
}

std::size_t Sample::locate(const ColumnInfo& column, const EventFile& file,
                           const SingleSource& source) const {
  const auto& here = file.contents().column(column.name, source.name);
  const std::size_t index = &here - file.contents().schema.data();
  if (!have_one_form(here, column) && has_rows(file, index)) {
    fail("its column '{}' has the shape {}, but {} in '{}'", here.name, form_of(here),
         form_of(column), parts_[usage_of(column).shaped.value_or(0)].source.name);
  }
  return index;
}

void Sample::widen(const ColumnInfo& column, Storage stored, Column& values) const {
  if (!is_real(column.storage)) {
    // A file in which the column has no values adds nulls.
    values.integers.resize(values.values.size());
    return;
  }
  const std::size_t before = values.values.size() - values.integers.size();
  for (std::size_t i = 0; i < values.integers.size(); ++i) {
    const double value = values.values[before + i];
    const auto exact = exact_integer(values.integers[i], is_unsigned(stored));
    if (value != exact && !std::isnan(value)) {
      fail(
          "its column '{}' holds {:.0f}, which would be rounded because '{}' stores that column as "
          "real numbers; store it as integers in all files",
          column.name, exact, parts_[usage_of(column).real.value_or(0)].source.name);
    }
  }
  values.integers.clear();
}

}  // namespace unsmear::io

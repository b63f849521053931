#include "unsmear/dataset/event_reader.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/setting.hpp"
#include "unsmear/dataset/generator_record.hpp"
#include "unsmear/dataset/input_checks.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/expr/functions.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {
namespace {

const std::string finite_values = "finite values";

bool is_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool is_finite(const Batch& batch, std::span<const std::string> columns, std::size_t event) {
  return std::ranges::all_of(
      columns, [&](const auto& name) { return is_finite(batch.columns.at(name).event(event)); });
}

/// A bound such as 0.1 is not a float32, so a value stored on it may lie just beyond.
void snap_to(const Interval& range, Column& column) {
  for (double& value : column.values) {
    for (const double bound : range) {
      if (static_cast<float>(value) == static_cast<float>(bound)) value = bound;
    }
  }
}

/// Returns the numbers of a chunk's usable events, and 0 for the others.
std::vector<std::int64_t> event_numbers(std::span<const double> values, const Chunk& chunk) {
  constexpr double exact_in_double = 0x1p53, exact_in_float = 0x1p24;
  std::vector<std::int64_t> numbers(values.size());
  double bits = 0;  // By chance a number above 2ⁿ is a float once in 2ⁿ⁻²³ cases.
  bool are_floats = true;
  for (const auto event : chunk.usable) {
    const double value = values[event];
    if (value != std::round(value) || std::abs(value) >= exact_in_double) {
      throw InputError("it is {} in row {}, but must be a whole number below 2^53", value,
                       chunk.first + event);
    }
    numbers[event] = static_cast<std::int64_t>(value);
    are_floats = are_floats && static_cast<float>(value) == value;
    if (std::abs(value) > exact_in_float) bits += std::ilogb(value) - 23;
  }
  if (are_floats && bits > 60) {
    throw InputError(
        "these numbers have been rounded to float32, so they no longer tell an event's network; "
        "store them as integers");
  }
  return numbers;
}

}  // namespace

EventReader::EventReader(const Analysis& analysis, Levels levels, Weight weight,
                         const Monitor& monitor)
    : analysis_(analysis),
      monitor_(monitor),
      files_(analysis.data.files, analysis.data.unit, analysis.definitions) {
  check_files_differ(analysis.data.files);
  const auto bind = [](BoundReader& reader, const std::string& table, const std::string& name,
                       const std::string& text) {
    const auto where = table + "." + name;
    Bound bound{name, where, reader.bind(where, text)};
    collect_filter_inputs(bound.expression, bound.filter_inputs);
    return bound;
  };
  const auto bind_objects = [&](BoundReader& reader, Level level) {
    std::vector<Bound> all;
    all.reserve(analysis.objects(level).size());
    for (const auto& object : analysis.objects(level)) {
      all.push_back(bind(reader, spelling(level), object.name, object.from));
      for (const auto& [name, text] : object.attributes) {
        const auto where = formatted("{}.{}.attributes.{}", spelling(level), object.name, name);
        Bound& bound = all.emplace_back(attribute_name(object.name, name), where,
                                        reader.bind_attribute(where, object.from, text));
        collect_filter_inputs(bound.expression.arguments[1], bound.filter_inputs);
      }
    }
    return all;
  };
  if (levels != Levels::given) {
    if (!analysis.data.truth_files.empty()) {
      joined_.emplace(truth_sources(analysis.data), analysis.data.unit, analysis.definitions);
    }
    sampled_objects_ = bind_objects(joined_ ? *joined_ : files_, analysis.sampled_level());
  } else {
    for (const auto& name : analysis.data.keep) {
      kept_.push_back(in_context("data.keep", [&] { return files_.use(name); }));
    }
  }
  if (levels != Levels::sampled) given_objects_ = bind_objects(files_, analysis.given_level());
  if (!analysis.data.weight.empty()) {
    try {
      weight_ = files_.bind("data.weight", analysis.data.weight);
    } catch (const InputError&) {
      if (weight == Weight::required) throw;
      monitor.warn(formatted(
          "'{}' lacks the training's weight, {}, so its events count equally, as real data does; "
          "--set data.weight=COLUMN names another",
          name(), analysis.data.weight));
    }
  }
  if (!analysis.data.event_number.empty())
    number_ = files_.bind("data.event_number", analysis.data.event_number);
  const bool cuts_on_samples = analysis.selects_samples();
  files_.define(cuts_on_samples ? analysis.sampled() : analysis.given());
  if (levels != (cuts_on_samples ? Levels::given : Levels::sampled)) {
    for (const auto& [name, text] : analysis.selection)
      cuts_.push_back(bind(files_, "selection", name, text));
    // In plain numbers, the zeros of a failed event would pass for values.
    if (analysis.task != Task::generate && files_.reader().find("flags") != nullptr &&
        keeps_failed_events(analysis.data.files)) {
      cuts_.push_back(bind(files_, "simulation", "selected", "flags == 0"));
    }
  }
  if (joined_) read_joined_truth();
  total_ = files_.events().value_or(0);
}

void EventReader::build(std::span<const Bound> objects, const BoundReader& reader,
                        const Batch& columns, Batch& into) const {
  into.events = columns.events;
  for (const auto& [name, where, expression, filter_inputs] : objects) {
    into.columns[name] =
        in_context(reader.in_batch(where), [&] { return evaluate(expression, columns); });
    Column& column = into.columns[name];
    check_four_vectors(reader.in_batch(where), column);
    if (is_missing_pt(expression)) check_missing_pt(reader.in_batch(where), column);
    // The NaN that a filter hid goes back in. An empty list has no room for it; `select` sees to
    // those.
    for (std::size_t event = 0; event < columns.events && !filter_inputs.empty(); ++event) {
      if (column.count(event) > 0 && !is_finite(columns, filter_inputs, event)) {
        column.values[column.first(event) * column.width] = NAN;
      }
    }
  }
}

void EventReader::read_joined_truth() {
  index_.emplace(analysis_.data.join, *joined_, files_);
  for (Batch columns; (columns = joined_->read(chunk_events)).events > 0;) {
    monitor_.stop_if_cancelled();
    index_->add(columns);
    Batch objects;
    build(sampled_objects_, *joined_, columns, objects);
    joined_truth_.append(objects);
  }
  if (joined_truth_.events == 0) throw InputError("'{}' holds no events", joined_->reader().name());
}

void EventReader::add_sampled(const Batch& columns, Chunk& chunk) {
  if (!joined_) {
    build(sampled_objects_, files_, columns, chunk.objects);
    return;
  }
  Indices rows(columns.events);
  cut_flow_.apply("has a truth event", flag::unselected, chunk.flags, [&](std::size_t event) {
    const auto row = index_->claim(columns, event);
    rows[event] = row.value_or(0);
    return row.has_value();
  });
  chunk.objects.columns.merge(joined_truth_.take(rows).columns);
}

void EventReader::select(const Batch& columns, Chunk& chunk) {
  for (const auto* group : {&given_objects_, &cuts_}) {
    for (const auto& bound : *group) {
      if (bound.filter_inputs.empty()) continue;
      cut_flow_.apply(
          finite_values + " behind " + bound.where, flag::invalid, chunk.flags,
          [&](std::size_t event) { return is_finite(columns, bound.filter_inputs, event); });
    }
  }
  for (const auto& [name, where, expression, filter_inputs] : cuts_) {
    const auto values =
        in_context(files_.in_batch(where), [&] { return evaluate_numbers(expression, columns); });
    std::vector<std::string> inputs;
    collect_names(expression, inputs);
    // An event that fails because it holds a NaN is invalid, and is reported as that.
    cut_flow_.apply(finite_values + " for " + where, flag::invalid, chunk.flags,
                    [&](std::size_t event) {
                      return is_true(values[event]) || is_finite(columns, inputs, event);
                    });
    cut_flow_.apply(where, flag::unselected, chunk.flags,
                    [&](std::size_t event) { return is_true(values[event]); });
  }
}

void EventReader::check_objects(Chunk& chunk) {
  auto& objects = chunk.objects.columns;
  cut_flow_.apply(finite_values, flag::invalid, chunk.flags, [&](std::size_t event) {
    return std::isfinite(chunk.weights[event]) &&
           std::ranges::all_of(
               objects, [&](const auto& entry) { return is_finite(entry.second.event(event)); });
  });
  for (const auto* level : {&given_objects_, &sampled_objects_}) {
    for (const auto& object : *level) {
      const Column& column = objects.at(object.name);
      if (column.width != 4 || column.is_list()) continue;
      cut_flow_.apply("has " + object.where, flag::unselected, chunk.flags, [&](std::size_t event) {
        return !FourVector::load(&column.values[4 * event]).is_absent();
      });
    }
  }
  for (std::size_t i = 0; i < sampled_objects_.size(); ++i) {
    const ObjectSpec& spec = analysis_.sampled()[i];
    Column& column = objects.at(spec.name);
    if (spec.range) snap_to(*spec.range, column);
    const auto [low, high] = spec.range.value_or(whole_line);
    if (!spec.range && !spec.pt_min && !spec.eta_max) continue;
    cut_flow_.apply("within the limits of " + sampled_objects_[i].where, flag::unselected,
                    chunk.flags, [&](std::size_t event) {
                      const auto values = column.event(event);
                      if (column.width != 4 || column.is_list()) {
                        return std::ranges::all_of(values,
                                                   [&](double v) { return v >= low && v <= high; });
                      }
                      return ParticleCut::of(spec).admits(FourVector::load(values.data()));
                    });
  }
}

std::optional<Chunk> EventReader::next(std::size_t events) {
  monitor_.stop_if_cancelled();
  const Batch columns = files_.read(events);
  if (columns.events == 0) {
    cut_flow_.require_events(name());
    return std::nullopt;
  }
  Chunk chunk{row_,
              std::vector<std::uint8_t>(columns.events),
              std::vector(columns.events, 1.0),
              {.events = columns.events}};
  row_ += columns.events;
  if (weight_) {
    chunk.weights = in_context(files_.in_batch("data.weight"),
                               [&] { return evaluate_numbers(*weight_, columns); });
  }
  for (const auto& info : kept_) chunk.kept.columns[info.name] = columns.columns.at(info.name);

  build(given_objects_, files_, columns, chunk.objects);
  select(columns, chunk);
  add_sampled(columns, chunk);
  check_objects(chunk);
  for (std::size_t event = 0; event < columns.events; ++event) {
    if (chunk.flags[event] == 0) chunk.usable.push_back(event);
    invalid_ += chunk.flags[event] == flag::invalid ? 1 : 0;
  }
  if (number_) {
    chunk.numbers = in_context(files_.in_batch("data.event_number"), [&] {
      return event_numbers(evaluate_numbers(*number_, columns), chunk);
    });
  }
  if (chunk.usable.size() < columns.events) chunk.objects = chunk.objects.take(chunk.usable);
  return chunk;
}

Dataset EventReader::rows_of(const Chunk& chunk, const EventSchema& truth,
                             const EventSchema& reco) const {
  Dataset events{{truth, truth.pack(chunk.objects)},
                 {reco, reco.pack(chunk.objects)},
                 {},
                 analysis_.sampled_level()};
  for (const auto event : chunk.usable) {
    events.weights.push_back(chunk.weights[event]);
    if (number_) events.numbers.push_back(chunk.numbers[event]);
  }
  return events;
}

Dataset EventReader::read_rows(const EventSchema& truth, const EventSchema& reco,
                               std::size_t max_events) {
  Dataset events{{truth}, {reco}, {}, analysis_.sampled_level()};
  while (events.size() < max_events) {
    const auto chunk =
        next(std::clamp<std::size_t>(max_events - events.size(), 1000, chunk_events));
    if (!chunk) break;
    const auto more = rows_of(*chunk, truth, reco);
    for (std::size_t e = 0; e < more.size() && events.size() < max_events; ++e) {
      events.add(more.sampled()[e], more.given()[e], more.weights[e]);
      events.file_rows.push_back(static_cast<std::int64_t>(chunk->first + chunk->usable[e]));
      if (number_) events.numbers.push_back(more.numbers[e]);
    }
    show_progress();
  }
  summarise();
  return events;
}

void EventReader::show_progress() const {
  monitor_.progress({"reading " + name(), cut_flow_.events(), total_});
}

void EventReader::summarise(std::string_view their_fate) const {
  if (cut_flow_.passed() < cut_flow_.events() || !cuts_.empty()) monitor_.note(cut_flow_.table());
  if (invalid_ > 0) {
    monitor_.warn(
        formatted("{} of {} events hold NaN or infinite values, or lack a number that the card "
                  "asks for; {}",
                  invalid_, cut_flow_.events(), their_fate));
  }
}

std::vector<OutputColumn> EventReader::output_columns(const EventSchema& sampled) const {
  const BoundReader& reader = joined_ ? *joined_ : files_;
  std::vector<Expression> sources;
  sources.reserve(analysis_.sampled().size());
  for (const auto& object : analysis_.sampled())
    sources.push_back(reader.bind_unscaled(object.from));
  return derive_output_columns(
      sampled, sources, [&](const std::string& name) { return reader.reader().column(name); });
}

}  // namespace unsmear

#include "unsmear/simulate/simulator.hpp"

#include <algorithm>
#include <limits>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/flags.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

const std::string event_number = "event";

/// Where Pythia abandons all of a chunk's first so many events, the settings are at fault.
constexpr std::size_t max_abandoned = 20;

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

void require_integers(const SimulatedColumn& column, std::span<const double> values) {
  for (const double value : values) {
    if (value != std::trunc(value) || std::abs(value) > std::numeric_limits<std::int32_t>::max()) {
      throw InputError("{} has the value {}, which is no 32-bit integer", column.from.where, value);
    }
  }
}

}  // namespace

Simulator::Simulator(Simulation simulation)
    : card_(std::move(simulation)), generator_(card_), detector_(card_) {
  if (card_.drawn) check_parameter_names();
  // An event without particles shows each expression's form, and most mistakes.
  begin_event(0, 0);
  for (const auto& [name, definition] : card_.definitions) check_names(definition);
  for (const auto& [name, definition] : card_.definitions) value(definition);
  auto& steps = empty_chunk_.steps;
  for (const auto& cut : card_.cuts) {
    check_names(cut);
    passed(steps.size(), steps.size() + 1);
    if (!card_.keep_failed && early_cuts_ == steps.size() &&
        std::ranges::all_of(cut.sources, [&](const auto& name) {
          return generator_.is_known_before_shower(name);
        })) {
      ++early_cuts_;
    }
    steps.push_back(cut.where);
  }
  steps.emplace(steps.begin() + static_cast<std::ptrdiff_t>(early_cuts_), completed_step);
  if (card_.row_for_each) {
    check_names(*card_.row_for_each);
    const auto conditions = value(*card_.row_for_each);
    if (!conditions.is_list() || conditions.width != 1) {
      throw InputError("row_for_each must be a list of conditions, as in \"pt(Jet) > 200\"");
    }
    steps.emplace_back("row_for_each");
  }

  auto& schema = empty_chunk_.schema;
  for (const auto& column : card_.columns) schema.push_back(describe(column));
  schema.push_back({"flags", Storage::int32});
  schema.push_back({"weight", Storage::float64});
  for (const auto& info : schema) {
    empty_chunk_.rows.columns[info.name] = {.width = info.shape.empty() || !info.jagged ? 1U : 4U,
                                            .offsets = {0}};
  }
  generator_.initialise();
  empty_chunk_.stated_error = generator_.stated_error();
}

void Simulator::check_parameter_names() const {
  for (const auto& parameter : card_.drawn->parameters) {
    const auto& name = parameter.name;
    if (name == event_number || std::ranges::count(generator_.sources(), name) > 1 ||
        contains(detector_.sources(), name)) {
      throw InputError("parameters.{}: expressions already use this name; choose another", name);
    }
  }
}

void Simulator::check_names(const Formula& formula) const {
  std::vector<std::string> known = generator_.sources();
  known.push_back(event_number);
  for (const auto& [name, definition] : card_.definitions) {
    if (&definition != &formula) known.push_back(name);
  }
  std::ranges::copy(detector_.sources(), std::back_inserter(known));
  for (const auto& name : formula.names) {
    if (contains(known, name)) continue;
    const auto near = nearest(name, known);
    throw InputError("{}: '{}' is not a definition, nor a list of Pythia or Delphes{}",
                     formula.where, name, near ? "; did you mean '" + *near + "'?" : "");
  }
}

ColumnInfo Simulator::describe(const SimulatedColumn& column) {
  check_names(column.from);
  const auto form = value(column.from);
  const bool is_list = form.is_list() && !card_.row_for_each;
  if (column.length > 0 && !is_list) {
    throw InputError("{} has a length, but is not written as a list", column.from.where);
  }
  ColumnInfo info{column.name, column.is_integer ? Storage::int32 : Storage::float32,
                  is_list && column.length == 0};
  if (column.length > 0) info.shape.push_back(column.length);
  if (form.width == 4) info.shape.push_back(4);
  return info;
}

void Simulator::begin_event(std::uint64_t seed, std::uint64_t number) {
  number_ = number;
  random_ = Random(seed).keyed(number);
  values_ = {.events = 1};
  detector_has_event_ = false;
}

Column Simulator::source(const std::string& name) {
  if (name == event_number) return {.values = {static_cast<double>(number_)}};
  if (contains(generator_.sources(), name)) return generator_.column(name);
  if (!std::exchange(detector_has_event_, true)) {
    detector_.begin_event(generator_, random_.keyed(1));
  }
  return detector_.column(name);
}

Column Simulator::value(const Formula& formula) {
  for (const auto& name : formula.sources) {
    if (!values_.columns.contains(name)) values_.columns.emplace(name, source(name));
  }
  return in_context(formula.where, [&] { return evaluate(formula.expression, values_); });
}

std::size_t Simulator::passed(std::size_t first, std::size_t last) {
  for (std::size_t i = first; i < last; ++i) {
    const Formula& cut = card_.cuts[i];
    const auto result = value(cut);
    if (result.is_list() || result.width != 1) {
      throw InputError("{} must be one condition for each event; use count(), any() or all()",
                       cut.where);
    }
    if (!is_true(result.values[0])) return i - first;
  }
  return last - first;
}

std::uint32_t Simulator::add_rows(bool is_selected, Batch& rows) {
  std::vector<double> conditions{1};
  if (card_.row_for_each) conditions = value(*card_.row_for_each).values;
  const auto count = std::ranges::count_if(conditions, is_true);
  if (count == 0) return 0;

  const auto add = [&](const std::string& name, std::span<const double> numbers) {
    Column& to = rows.columns.at(name);
    to.values.insert(to.values.end(), numbers.begin(), numbers.end());
    to.offsets.push_back(to.items());
  };
  for (std::size_t i = 0; i < card_.columns.size(); ++i) {
    const auto& column = card_.columns[i];
    const auto& info = empty_chunk_.schema[i];
    Column own = is_selected || !column.is_reco ? value(column.from) : Column();
    const bool by_item = card_.row_for_each && own.is_list();
    if (by_item && own.items() != conditions.size()) {
      throw InputError("{} and row_for_each are lists of different lengths", column.from.where);
    }
    if (!by_item && !info.jagged) {
      std::size_t size = 1;
      for (const auto extent : info.shape) size *= extent;
      own.values.resize(size);
    }
    for (std::size_t item = 0; item < conditions.size(); ++item) {
      if (!is_true(conditions[item])) continue;
      std::span<const double> numbers = own.values;
      if (by_item) numbers = numbers.subspan(item * own.width, own.width);
      if (column.is_integer) require_integers(column, numbers);
      add(column.name, numbers);
    }
  }
  for (std::ptrdiff_t row = 0; row < count; ++row) {
    add("flags", std::array{is_selected ? 0.0 : flag::unselected});
    add("weight", std::array{generator_.weight()});
    ++rows.events;
  }
  return count;
}

EventFate Simulator::next_event(Batch& rows) {
  std::size_t steps = early_cuts_;
  bool was_asked = false;
  const auto outcome = generator_.next(random_.keyed(0), [&] {
    was_asked = true;
    values_.columns.clear();
    steps = passed(0, early_cuts_);
    return steps == early_cuts_;
  });
  EventFate fate{.weight = generator_.weight(),
                 .so_far = generator_.cross_section(),
                 .excess = generator_.excess()};
  if (outcome == Generator::Outcome::complete) {
    // Pythia may have added to the hard process since.
    values_.columns.clear();
    if (!was_asked) steps = passed(0, early_cuts_);
    if (steps == early_cuts_) steps += 1 + passed(early_cuts_, card_.cuts.size());
    const bool is_selected = steps == card_.cuts.size() + 1;
    if (is_selected || card_.keep_failed) fate.rows = add_rows(is_selected, rows);
    if (card_.row_for_each && fate.rows > 0) ++steps;
  }
  fate.steps_passed = steps;
  return fate;
}

void Simulator::prepare(const ChunkRequest& request) {
  generator_.load(request.index * events_in_chunk, request.events);
}

SimulatedChunk Simulator::run(const ChunkRequest& request) {
  SimulatedChunk chunk = empty_chunk_;
  chunk.index = request.index;
  std::size_t abandoned = 0;
  for (std::size_t i = 0; i < request.events && chunk.rows.events < request.max_rows; ++i) {
    begin_event(request.seed, request.index * events_in_chunk + i);
    chunk.events.push_back(next_event(chunk.rows));
    if (chunk.events.back().steps_passed == early_cuts_) ++abandoned;
    if (i + 1 == max_abandoned && abandoned == max_abandoned) {
      throw InputError("Pythia completes no event: {}", generator_.complaint());
    }
  }
  return chunk;
}

}  // namespace unsmear

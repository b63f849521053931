#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/expr/attributes.hpp"
#include "unsmear/expr/expression.hpp"
#include "unsmear/expr/functions.hpp"

namespace unsmear {
namespace {

Value call_function(std::string_view name, std::span<const Value> arguments) {
  try {
    return find_function(name, arguments.size()).apply(arguments);
  } catch (const InputError& error) {
    throw InputError("in '{}': {}", name, error.what());
  }
}

Value named_value(const std::string& name, const Batch& batch) {
  const auto found = batch.columns.find(name);
  if (found == batch.columns.end()) {
    std::vector<std::string> known;
    known.reserve(batch.columns.size());
    for (const auto& [other, column] : batch.columns) known.push_back(other);
    throw InputError("'{}' is not known here; {}", name, suggest(name, known));
  }
  Value value{found->second};
  value.find_padding();
  return value;
}

Value compare_chain(std::span<const std::string> operators, std::span<const Value> arguments) {
  Value result = call_function(operators[0], arguments.first(2));
  for (std::size_t i = 1; i < operators.size(); ++i) {
    result = call_function(
        "and", std::array{std::move(result), call_function(operators[i], arguments.subspan(i, 2))});
  }
  return result;
}

/// Returns `name[k]` of a column of lists of real numbers, without the copy of the whole column
/// that a hundred such entries, as of PDF weights, would each make.
std::optional<Value> list_entry(const Expression& e, const Batch& batch) {
  if (!e.calls("[]") || e.arguments[0].kind != Expression::Kind::name ||
      e.arguments[1].kind != Expression::Kind::number) {
    return std::nullopt;
  }
  const auto found = batch.columns.find(e.arguments[0].name);
  if (found == batch.columns.end()) return std::nullopt;
  const Column& lists = found->second;
  const double index = e.arguments[1].number;
  if (!lists.is_list() || lists.width != 1 || !lists.integers.empty() ||
      !(index >= 0 && index == std::floor(index))) {
    return std::nullopt;
  }
  Value entries{{.values = std::vector<double>(lists.events())}};
  for (std::size_t event = 0; event < lists.events(); ++event) {
    if (index >= static_cast<double>(lists.count(event))) return std::nullopt;
    entries.values[event] = lists.event(event)[static_cast<std::size_t>(index)];
  }
  return entries;
}

Value applied(const Expression& e, std::span<const Value> arguments) {
  Value result = e.kind == Expression::Kind::comparison ? compare_chain(e.operators, arguments)
                                                        : call_function(e.name, arguments);
  result.is_condition = is_condition(e);
  return result;
}

Value value_of(const Expression& e, const Batch& batch);

/// Returns a term of the vector that `missing` takes. There a sum of no particles, or a particle
/// times 0, is no momentum and not an absent particle, so that it shifts a missing pT by nothing.
Value term_of_missing(const Expression& e, const Batch& batch) {
  const bool is_linear = e.calls("+") || e.calls("-") || e.calls("*");
  if (!is_linear && !e.calls("sum")) return value_of(e, batch);
  std::vector<Value> terms;
  terms.reserve(e.arguments.size());
  for (const auto& argument : e.arguments)
    terms.push_back(is_linear ? term_of_missing(argument, batch) : value_of(argument, batch));
  Value result = applied(e, terms);
  for (std::size_t event = 0; result.width == 4 && event < result.events(); ++event) {
    const auto is_absent = [&](const Value& own) {
      return own.count(event) == 1 && own.is_absent_particle(own.first(event));
    };
    if (is_absent(result) && !(is_linear && std::ranges::any_of(terms, is_absent)))
      FourVector::transverse(0, 0).store(&result.values[4 * result.first(event)]);
  }
  return result;
}

Value value_of(const Expression& e, const Batch& batch) {
  if (e.calls("missing") && e.arguments.size() == 1)
    return applied(e, std::array{term_of_missing(e.arguments[0], batch)});
  if (e.kind == Expression::Kind::number) return {{.values = std::vector(batch.events, e.number)}};
  if (e.kind == Expression::Kind::name) return named_value(e.name, batch);
  if (auto entries = list_entry(e, batch)) return std::move(*entries);
  if (e.calls(attribute_of)) {
    Value numbers = attribute_values(
        e.arguments[0], e.arguments[1],
        [&](const Expression& part) { return value_of(part, batch); }, applied);
    numbers.is_condition = is_condition(e);
    return numbers;
  }

  std::vector<Value> arguments;
  arguments.reserve(e.arguments.size());
  for (const auto& argument : e.arguments) arguments.push_back(value_of(argument, batch));
  return applied(e, arguments);
}

bool has_one_in_each_event(const Column& column) {
  return std::ranges::adjacent_find(column.offsets, [](std::size_t start, std::size_t end) {
           return end != start + 1;
         }) == column.offsets.end();
}

}  // namespace

Column evaluate(const Expression& expression, const Batch& batch, Padding padding) {
  Value value = value_of(expression, batch);
  const ListPlace least = padding == Padding::kept ? ListPlace::dropped : ListPlace::missing;
  if (std::ranges::any_of(value.places, [&](ListPlace place) { return place >= least; })) {
    value = value.without(least);
  }
  return std::move(static_cast<Column&>(value));
}

std::vector<double> evaluate_numbers(const Expression& expression, const Batch& batch) {
  // A list of exactly one, such as Delphes' Event.Weight, is as good as a number.
  for (const auto padding : {Padding::kept, Padding::left_out}) {
    auto column = evaluate(expression, batch, padding);
    require_width(column, 1);
    if (has_one_in_each_event(column)) return std::move(column.values);
  }
  throw InputError(
      "it gives a list, but one number for each event is needed; take an item as in [0], or use "
      "sum(), count(), any() or all()");
}

}  // namespace unsmear

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <optional>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/events/expression.hpp"
#include "unsmear/events/four_vector.hpp"
#include "unsmear/events/functions.hpp"

namespace unsmear {
namespace {

const std::vector<Function>& all_functions() {
  static const auto all = [] {
    auto functions = item_functions();
    for (auto& function : functions) function.is_item_by_item = true;
    for (auto& function : list_functions()) functions.push_back(std::move(function));
    return functions;
  }();
  return all;
}

Column call(std::string_view name, std::span<const Column> arguments) {
  return in_context(std::format("in '{}'", name),
                    [&] { return find_function(name, arguments.size()).apply(arguments); });
}

Column named(const std::string& name, const Batch& batch) {
  const auto found = batch.columns.find(name);
  if (found != batch.columns.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(batch.columns.size());
  for (const auto& [other, column] : batch.columns) known.push_back(other);
  throw InputError("'{}' is not known here; {}", name, suggest(name, known));
}

Column compare(std::span<const std::string> operators, std::span<const Column> arguments) {
  Column result = call(operators[0], arguments.first(2));
  for (std::size_t i = 1; i < operators.size(); ++i) {
    result =
        call("and", std::array{std::move(result), call(operators[i], arguments.subspan(i, 2))});
  }
  return result;
}

/// The places in a list that stem from padding, in rising order. Reductions leave them out, so that
/// a padded array gives what the list of its particles would.
using Padding = std::vector<std::size_t>;

struct Value {
  Column column;
  Padding padding;
};

Padding absent_particles(const Column& list) {
  Padding places;
  for (std::size_t item = 0; list.is_list() && item < list.items(); ++item) {
    if (FourVector::load(&list.values[4 * item]).is_absent()) places.push_back(item);
  }
  return places;
}

Column without(const Padding& padding, const Column& list) {
  Column keep{.values = std::vector<double>(list.items(), 1), .offsets = list.offsets};
  for (const auto place : padding) keep.values[place] = 0;
  return call("[]", std::array{list, std::move(keep)});
}

Value value_of(const Expression& e, const Batch& batch) {
  if (e.kind == Expression::Kind::number) return {{.values = std::vector(batch.events, e.number)}};
  if (e.kind == Expression::Kind::name) return {named(e.name, batch)};

  const bool compares = e.kind == Expression::Kind::comparison;
  const bool by_item = compares || find_function(e.name, e.arguments.size()).is_item_by_item;
  std::vector<Column> arguments;
  arguments.reserve(e.arguments.size());
  Padding padding;
  for (const auto& argument : e.arguments) {
    auto [column, own] = value_of(argument, batch);
    if (by_item && column.width == 4) own = absent_particles(column);
    Padding both;
    std::ranges::set_union(padding, own, std::back_inserter(both));
    padding = std::move(both);
    arguments.push_back(std::move(column));
  }
  if (by_item) {
    auto column = compares ? compare(e.operators, arguments) : call(e.name, arguments);
    if (!column.is_list()) return {std::move(column)};
    if (column.width == 1) return {std::move(column), std::move(padding)};
    for (const auto place : padding)
      std::fill_n(&column.values[place * column.width], column.width, 0);
    return {std::move(column)};
  }

  const bool reduces = e.calls("count") || e.calls("sum") || e.calls("any") || e.calls("all");
  if (reduces && arguments.size() == 1 && !padding.empty())
    arguments[0] = without(padding, arguments[0]);
  return {call(e.calls("count") && is_condition(e.arguments[0]) ? "sum" : e.name, arguments)};
}

/// The power of GeV, where it is known.
std::optional<double> dimension(const Expression& e) {
  if (e.kind == Expression::Kind::name) return std::nullopt;
  if (e.kind != Expression::Kind::call) return 0;
  const auto gives = find_function(e.name, e.arguments.size()).gives;
  if (gives == Function::Gives::momentum) return 1;
  if (gives == Function::Gives::pure_number) return 0;

  const auto first = dimension(e.arguments[0]);
  if (gives == Function::Gives::like_first_argument) {
    // In 0 - pt(a) or max(25, pt(a)), the number has the other's unit.
    const bool bare = e.arguments[0].kind == Expression::Kind::number && e.arguments.size() == 2;
    return bare ? dimension(e.arguments[1]) : first;
  }
  if (!first) return std::nullopt;
  if (e.name == "sqrt") return *first / 2;
  if (e.name == "^" && e.arguments[1].kind == Expression::Kind::number) {
    return *first * e.arguments[1].number;
  }
  if (e.name != "*" && e.name != "/") return std::nullopt;
  const auto second = dimension(e.arguments[1]);
  return second ? std::optional(e.name == "*" ? *first + *second : *first - *second) : std::nullopt;
}

}  // namespace

const Function& find_function(std::string_view name, std::size_t arguments) {
  const auto found = std::ranges::find(all_functions(), lower_case(name), &Function::name);
  if (found == all_functions().end()) {
    std::vector<std::string> words;
    for (const auto& function : all_functions()) {
      if (std::isalpha(function.name[0]) != 0) words.push_back(function.name);
    }
    throw InputError("the function '{}' is unknown; {}", name, suggest(name, words));
  }
  if (arguments < found->fewest_arguments || arguments > found->most_arguments) {
    const bool few = arguments < found->fewest_arguments;
    throw InputError("'{}' has {} argument(s), but takes at {} {}", name, arguments,
                     few ? "least" : "most", few ? found->fewest_arguments : found->most_arguments);
  }
  return *found;
}

void require_width(const Column& column, std::size_t width) {
  if (column.width == width) return;
  if (width == 4) {
    throw InputError("a particle is needed, not plain numbers; ptetaphim() and epxpypz() make one");
  }
  throw InputError(
      "a number is needed, not a particle or an array; take a property such as pt(), or an index");
}

bool is_condition(const Expression& expression) {
  return expression.kind == Expression::Kind::comparison || expression.calls("and") ||
         expression.calls("or") || expression.calls("not");
}

Column evaluate(const Expression& expression, const Batch& batch) {
  return value_of(expression, batch).column;
}

std::vector<double> evaluate_numbers(const Expression& expression, const Batch& batch) {
  auto column = evaluate(expression, batch);
  require_width(column, 1);
  // A list of exactly one, such as Delphes' Event.Weight, is as good as a number.
  for (std::size_t event = 0; event < batch.events; ++event) {
    if (column.count(event) != 1) {
      throw InputError(
          "it gives a list, but one number for each event is needed; take an item as in [0], or "
          "use sum(), count(), any() or all()");
    }
  }
  return std::move(column.values);
}

bool has_momentum_unit(const Expression& expression) { return dimension(expression) == 1; }

}  // namespace unsmear

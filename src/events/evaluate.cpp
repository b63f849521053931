#include <algorithm>
#include <array>
#include <cctype>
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
  return in_context(formatted("in '{}'", name),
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

/// For a list that stems from particles: 1 at each place of padding, and otherwise 0. Reductions
/// leave those places out, so that a padded array gives what the list of its particles would. What
/// `take` does not find is missing, but is no padding.
using Padding = std::optional<Column>;

struct Value {
  Column column;
  Padding padding;
};

Column zeros_like(const Column& column) {
  return {.values = std::vector<double>(column.items()), .offsets = column.offsets};
}

Value with_own_padding(Column column) {
  if (column.width != 4 || !column.is_list()) return {std::move(column)};
  Column padding = zeros_like(column);
  for (std::size_t item = 0; item < padding.values.size(); ++item) {
    padding.values[item] = FourVector::load(&column.values[4 * item]).is_absent() ? 1 : 0;
  }
  return {std::move(column), std::move(padding)};
}

/// A place is padding where it is in all arguments that stem from particles.
Value apply_to_items(const Expression& e, std::span<const Column> arguments,
                     std::span<Padding> paddings) {
  const bool compares = e.kind == Expression::Kind::comparison;
  Column column = compares ? compare(e.operators, arguments) : call(e.name, arguments);
  if (!column.is_list()) return {std::move(column)};
  Padding common;
  for (auto& own : paddings) {
    if (own)
      common =
          common ? call("and", std::array{std::move(*common), std::move(*own)}) : std::move(*own);
  }
  if (compares ||
      find_function(e.name, arguments.size()).gives != Function::Gives::particles_in_file_unit) {
    return {std::move(column), std::move(common)};
  }
  for (std::size_t item = 0; common && item < common->values.size(); ++item) {
    if (common->values[item] > 0) FourVector{}.store(&column.values[4 * item]);
  }
  return with_own_padding(std::move(column));
}

/// A function that reduces or rearranges whole lists.
Value list_by_list(const Expression& e, std::vector<Column> arguments,
                   std::span<Padding> paddings) {
  auto& padding = paddings[0];
  const bool reduces = e.calls("count") || e.calls("sum") || e.calls("any") || e.calls("all");
  if (reduces && arguments.size() == 1 && padding) {
    Column is_real = call("not", {&*padding, 1});
    arguments[0] = call("[]", std::array{std::move(arguments[0]), std::move(is_real)});
  }
  Column column =
      call(e.calls("count") && is_condition(e.arguments[0]) ? "sum" : e.name, arguments);
  const std::size_t lists = e.calls("merge") ? arguments.size() : 1;
  const bool is_padded = std::ranges::any_of(paddings.first(lists), &Padding::has_value);
  if (!column.is_list() || e.calls("take") || e.calls("numbers")) return {std::move(column)};
  if (column.width == 4 && (is_padded || e.calls("merge")))
    return with_own_padding(std::move(column));
  if (!is_padded || e.calls("finite")) return {std::move(column)};

  // The padding moves as the numbers have.
  if (e.calls("sort") && arguments.size() == 1) arguments.push_back(arguments[0]);
  for (std::size_t i = 0; i < lists; ++i)
    arguments[i] = paddings[i].value_or(zeros_like(arguments[i]));
  return {std::move(column), call(e.name, arguments)};
}

Value value_of(const Expression& e, const Batch& batch) {
  if (e.kind == Expression::Kind::number) return {{.values = std::vector(batch.events, e.number)}};
  if (e.kind == Expression::Kind::name) return with_own_padding(named(e.name, batch));

  std::vector<Column> arguments(e.arguments.size());
  std::vector<Padding> paddings(e.arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    auto [column, padding] = value_of(e.arguments[i], batch);
    arguments[i] = std::move(column);
    paddings[i] = std::move(padding);
  }
  return e.kind == Expression::Kind::comparison ||
                 find_function(e.name, arguments.size()).is_item_by_item
             ? apply_to_items(e, arguments, paddings)
             : list_by_list(e, std::move(arguments), paddings);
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

bool is_condition(const Expression& e) {
  if (e.calls("[]") || e.calls("[:]") || e.calls("sort") || e.calls("take"))
    return is_condition(e.arguments[0]);
  if (e.calls("merge")) return std::ranges::all_of(e.arguments, is_condition);
  return e.kind == Expression::Kind::comparison || e.calls("and") || e.calls("or") ||
         e.calls("not");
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

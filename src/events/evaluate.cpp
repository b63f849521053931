#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/events/expression.hpp"
#include "unsmear/events/functions.hpp"

namespace unsmear {
namespace {

const std::vector<Function>& all_functions() {
  static const auto all = [] {
    auto functions = item_functions();
    for (auto& function : list_functions()) functions.push_back(std::move(function));
    return functions;
  }();
  return all;
}

Column call(std::string_view name, std::span<const Column> arguments) {
  return in_context(std::format("in '{}'", name),
                    [&] { return find_function(name, arguments.size()).apply(arguments); });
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

Column evaluate(const Expression& expression, const Batch& batch) {
  if (expression.kind == Expression::Kind::number) {
    return {.values = std::vector(batch.events, expression.number)};
  }
  if (expression.kind == Expression::Kind::name) {
    const auto found = batch.columns.find(expression.name);
    if (found != batch.columns.end()) return found->second;
    std::vector<std::string> known;
    known.reserve(batch.columns.size());
    for (const auto& [name, column] : batch.columns) known.push_back(name);
    throw InputError("'{}' is not known here; {}", expression.name,
                     suggest(expression.name, known));
  }

  std::vector<Column> arguments;
  arguments.reserve(expression.arguments.size());
  for (const auto& argument : expression.arguments) arguments.push_back(evaluate(argument, batch));
  if (expression.kind == Expression::Kind::call) return call(expression.name, arguments);

  const auto link = [&](std::size_t i) {
    return call(expression.operators[i], std::span(arguments).subspan(i, 2));
  };
  Column result = link(0);
  for (std::size_t i = 1; i < expression.operators.size(); ++i) {
    result = call("and", std::array{std::move(result), link(i)});
  }
  return result;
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

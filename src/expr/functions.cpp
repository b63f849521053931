#include "unsmear/expr/functions.hpp"

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {

const std::vector<Function>& all_functions() {
  static const auto all = [] {
    auto functions = item_functions();
    for (auto& function : functions) function.is_item_wise = true;
    for (auto& function : list_functions()) functions.push_back(std::move(function));
    return functions;
  }();
  return all;
}

const Function& find_function(std::string_view name, std::size_t arguments) {
  static const auto by_name = [] {
    std::unordered_map<std::string, const Function*> index;
    for (const auto& function : all_functions()) index[function.name] = &function;
    return index;
  }();
  const auto found = by_name.find(lower_case(name));
  if (found == by_name.end()) {
    std::vector<std::string> words;
    for (const auto& function : all_functions()) {
      if (std::isalpha(function.name[0]) != 0) words.push_back(function.name);
    }
    throw InputError("the function '{}' is unknown; {}", name, suggest(name, words));
  }
  const Function& function = *found->second;
  if (arguments < function.min_arguments || arguments > function.max_arguments) {
    const bool few = arguments < function.min_arguments;
    throw InputError("'{}' has {} argument(s), but takes at {} {}", name, arguments,
                     few ? "least" : "most", few ? function.min_arguments : function.max_arguments);
  }
  return function;
}

Function::Gives gives_of(const Expression& e) {
  if (e.kind == Expression::Kind::comparison) return Function::Gives::condition;
  return e.kind == Expression::Kind::call ? find_function(e.name, e.arguments.size()).gives
                                          : Function::Gives::other;
}

bool is_condition(const Expression& e) {
  const auto gives = gives_of(e);
  if (e.calls(attribute_of)) return is_condition(e.arguments[1]);
  if (gives == Function::Gives::items_of_first) return is_condition(e.arguments[0]);
  if (gives == Function::Gives::items_of_all) return std::ranges::all_of(e.arguments, is_condition);
  return gives == Function::Gives::condition;
}

bool is_missing_pt(const Expression& e) {
  if (e.calls("*")) return std::ranges::any_of(e.arguments, is_missing_pt);
  return e.calls("missing");
}

void require_width(const Column& column, std::size_t width) {
  if (column.width == width) return;
  if (width == 4) {
    throw InputError("a particle is needed, not plain numbers; ptetaphim() and epxpypz() make one");
  }
  throw InputError(
      "a number is needed, not a particle or an array; take a property such as pt(), or an index");
}

}  // namespace unsmear

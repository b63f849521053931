#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/events/expression.hpp"

namespace unsmear {

/// A function or operator of the expression language.
struct Function {
  /// What a function returns, as far as that is known without its arguments.
  enum class Gives { momentum, pure_number, particles_in_file_unit, like_first_argument, other };

  std::string name;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  Gives gives;
  std::function<Column(std::span<const Column>)> apply;
  bool is_item_by_item = false;
};

/// Ignores letter case. Throws InputError for an unknown name or a wrong number of arguments.
const Function& find_function(std::string_view name, std::size_t arguments);

/// Those that work item by item, and those that work on whole lists.
std::vector<Function> item_functions();
std::vector<Function> list_functions();

/// Whether its items come from a comparison, or from `and`, `or` or `not`.
bool is_condition(const Expression& e);

/// Throws InputError unless the column's items are numbers (width 1) or four-vectors (width 4).
void require_width(const Column& column, std::size_t width);

}  // namespace unsmear

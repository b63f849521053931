#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/expr/expression.hpp"
#include "unsmear/expr/value.hpp"

namespace unsmear {

/// A function or operator of the expression language.
struct Function {
  /// What a function returns, as far as that is known without its arguments.
  enum class Gives : std::uint8_t {
    momentum,
    pure_number,
    condition,
    particles_in_file_unit,
    items_of_first,  ///< Some of its first argument's items, which the others choose.
    items_of_all,
    like_arguments,  ///< A value in the unit that its arguments share.
    as_stored,       ///< The file's own numbers.
    other,
  };

  std::string name;
  std::size_t min_arguments;
  std::size_t max_arguments;
  Gives gives;
  std::function<Value(std::span<const Value>)> apply;
  bool is_item_wise = false;
};

/// Two functions that binding puts in, and that a card cannot call. The first gives plain numbers
/// the padding of the particles that they belong to. The second says that numbers are a condition.
inline constexpr const char* padded_like = "(padded like)";
inline constexpr const char* as_condition = "(condition)";
/// A third, which takes an object and its attribute. It needs their steps and not just their
/// values, so it has no `apply`.
inline constexpr const char* attribute_of = "(attribute)";

/// These list the functions that work item by item, those that work on whole lists, and both.
std::vector<Function> item_functions();
std::vector<Function> list_functions();
const std::vector<Function>& all_functions();

/// Finds a function, in any letter case. Throws InputError for an unknown name or a wrong number of
/// arguments.
const Function& find_function(std::string_view name, std::size_t arguments);

/// Returns what a call or a comparison gives.
Function::Gives gives_of(const Expression& e);

/// Returns whether its items come from a comparison, a bit test, or from `and`, `or` or `not`.
bool is_condition(const Expression& e);

/// Returns whether it is `missing(...)`, or a multiple of that.
bool is_missing_pt(const Expression& e);

/// Throws InputError unless the column's items are numbers (width 1) or four-vectors (width 4).
void require_width(const Column& column, std::size_t width);

}  // namespace unsmear

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "unsmear/expr/column.hpp"

// The card's small, closed language of numbers, four-vectors and lists of them. Whatever is wrong
// with an expression is an InputError.

namespace unsmear {

struct Expression {
  enum class Kind { number, name, call, comparison };

  Kind kind = Kind::number;
  double number = 0;
  /// A column, a function or an operator. Indexing is "[]", and slicing "[:]" with NaN for an
  /// open end.
  std::string name;
  std::vector<Expression> arguments;
  /// A comparison may be a chain, as in 30 < x <= 100, with an operator between each two arguments.
  std::vector<std::string> operators;

  static Expression constant(double value) { return {.number = value}; }
  static Expression variable(std::string name) {
    return {.kind = Kind::name, .name = std::move(name)};
  }
  static Expression call(std::string name, std::vector<Expression> arguments) {
    return {.kind = Kind::call, .name = std::move(name), .arguments = std::move(arguments)};
  }
  [[nodiscard]] bool calls(std::string_view function) const {
    return kind == Kind::call && name == function;
  }
};

inline constexpr std::size_t longest_expression = 1000;
inline constexpr std::size_t deepest_expression = 32;

Expression parse_expression(std::string_view text);

/// Returns a column's name as expressions must write it: in backticks, unless it is a plain word.
std::string quote_name(const std::string& name);

/// Adds the names that the expression reads, each once.
void collect_names(const Expression& expression, std::vector<std::string>& names);

/// Whether a list that stems from a padded array keeps that array's length.
enum class Padding : std::uint8_t { kept, left_out };

/// Evaluates the expression for each event. A missing item of a list is NaN if it is a number, and
/// all zeros if it is a four-vector. All that is computed from it is missing too, and comparisons
/// with it are false.
Column evaluate(const Expression& expression, const Batch& batch, Padding padding = Padding::kept);

/// Returns the value of an expression that must give one number for each event.
std::vector<double> evaluate_numbers(const Expression& expression, const Batch& batch);

/// Returns whether a number counts as true.
inline bool is_true(double value) { return value > 0 || value < 0; }

/// Returns whether the expression's value is known to be a momentum, energy or mass.
bool has_momentum_unit(const Expression& expression);

}  // namespace unsmear

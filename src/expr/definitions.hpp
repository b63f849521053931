#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/expr/expression.hpp"
#include "unsmear/spec/analysis.hpp"

// The card's [define] for expressions that are not read from a file. `Binder` serves those that
// are.

namespace unsmear {

/// Takes what is no expression for a column's bare name, which may hold any signs.
Expression parse_source(const std::string& text);

/// Limits on an expression with its definitions written out.
inline constexpr std::size_t max_terms = 2000, max_levels = 600;
[[noreturn]] void refuse_as_too_long();

/// Puts in what `definition` gives for each name, and throws InputError past those limits.
Expression written_out(
    Expression expression,
    const std::function<std::optional<Expression>(const std::string&)>& definition);

/// Returns whether the two have the same terms in the same order.
bool are_same(const Expression& a, const Expression& b);

/// Rewrites a card's expressions in terms of one level's objects, which are all that a sample has.
/// A definition means the same there as in a file. It may name objects, and each part of it that is
/// an object's source stands for that object.
class ObjectBinder {
 public:
  /// `objects` are the analysis's truth or reco ones. Both must outlive this.
  ObjectBinder(const Analysis& analysis, std::span<const ObjectSpec> objects);

  /// Names that are no definition stay as they are. Throws InputError for a definition that needs
  /// more of the file than the objects hold.
  [[nodiscard]] Expression bind(const std::string& text) const;
  /// Returns the objects' expressions in the file's columns.
  [[nodiscard]] const std::vector<Expression>& sources() const { return sources_; }

 private:
  /// Returns the expression in the file's columns, with the first `visible` definitions written
  /// out.
  [[nodiscard]] Expression in_columns(const std::string& text, std::size_t visible) const;
  [[nodiscard]] Expression in_objects(Expression expression, const std::string& definition) const;
  [[nodiscard]] std::optional<Expression> object(const std::string& name) const;

  const Analysis& analysis_;
  std::span<const ObjectSpec> objects_;
  std::vector<Expression> sources_;
  std::vector<std::string> columns_;  ///< The columns that the sources read.
};

}  // namespace unsmear

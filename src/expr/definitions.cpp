#include "unsmear/expr/definitions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/base/errors.hpp"
#include "unsmear/expr/functions.hpp"

namespace unsmear {
namespace {

void count_terms(const Expression& expression, std::size_t level, std::size_t& terms) {
  if (++terms > max_terms || level > max_levels) refuse_as_too_long();
  for (const auto& argument : expression.arguments) count_terms(argument, level + 1, terms);
}

/// Returns the name as a variable, which is a condition if its source is one.
Expression marked(const std::string& name, const Expression& source) {
  const auto variable = Expression::variable(name);
  return is_condition(source) ? Expression::call(as_condition, {variable}) : variable;
}

}  // namespace

Expression parse_source(const std::string& text) {
  try {
    return parse_expression(text);
  } catch (const InputError&) {
    return Expression::variable(text);
  }
}

void refuse_as_too_long() {
  throw InputError(
      "with its definitions written out, the expression is past the limit of {} terms or {} levels",
      max_terms, max_levels);
}

Expression written_out(
    Expression expression,
    const std::function<std::optional<Expression>(const std::string&)>& definition) {
  const auto replace = [&](const auto& self, Expression& part) -> void {
    for (auto& argument : part.arguments) self(self, argument);
    if (part.kind != Expression::Kind::name) return;
    if (auto meaning = definition(part.name)) part = std::move(*meaning);
  };
  replace(replace, expression);
  std::size_t terms = 0;
  count_terms(expression, 1, terms);
  return expression;
}

bool are_same(const Expression& a, const Expression& b) {
  return a.kind == b.kind && a.name == b.name && a.operators == b.operators &&
         (a.number == b.number || (std::isnan(a.number) && std::isnan(b.number))) &&
         std::ranges::equal(a.arguments, b.arguments, are_same);
}

ObjectBinder::ObjectBinder(const Analysis& analysis, std::span<const ObjectSpec> objects)
    : analysis_(analysis), objects_(objects) {
  for (const auto& own : objects) {
    sources_.push_back(in_columns(own.from, analysis.definitions.size()));
    collect_names(sources_.back(), columns_);
  }
}

Expression ObjectBinder::in_columns(const std::string& text, std::size_t visible) const {
  const auto earlier = std::span(analysis_.definitions).first(visible);
  return written_out(parse_source(text), [&](const std::string& name) -> std::optional<Expression> {
    const auto found = std::ranges::find(earlier, name, &NamedExpression::name);
    if (found == earlier.end()) return std::nullopt;
    return in_columns(found->text, found - earlier.begin());
  });
}

std::optional<Expression> ObjectBinder::object(const std::string& name) const {
  const auto own = std::ranges::find(objects_, name, &ObjectSpec::name);
  if (own != objects_.end()) return marked(name, sources_[own - objects_.begin()]);
  for (const auto& owner : objects_) {
    for (const auto& [attribute, text] : owner.attributes) {
      if (attribute_name(owner.name, attribute) != name) continue;
      return marked(name, in_columns(text, analysis_.definitions.size()));
    }
  }
  const bool is_resonance =
      objects_.data() == analysis_.truth.data() &&
      std::ranges::count(analysis_.resonances, name, &ResonanceSpec::name) > 0;
  return is_resonance ? std::optional(Expression::variable(name)) : std::nullopt;
}

Expression ObjectBinder::in_objects(Expression expression, const std::string& definition) const {
  if (expression.kind == Expression::Kind::number) return expression;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (are_same(expression, sources_[i])) return object(objects_[i].name).value();
  }
  for (auto& argument : expression.arguments)
    argument = in_objects(std::move(argument), definition);
  if (expression.kind != Expression::Kind::name) return expression;

  // With x = "log(x)" among the objects, a definition's x is still the column.
  const auto& name = expression.name;
  if (auto own = object(name); own && std::ranges::count(columns_, name) == 0) return *own;
  if (name == "pi") return Expression::constant(std::numbers::pi);
  throw InputError(
      "define.{} reads '{:.80}', but only the card's objects are known here; write it in their "
      "names or their sources",
      definition, name);
}

Expression ObjectBinder::bind(const std::string& text) const {
  const auto& all = analysis_.definitions;
  return written_out(parse_expression(text), [&](const std::string& name) {
    auto meaning = object(name);
    const auto found = std::ranges::find(all, name, &NamedExpression::name);
    if (!meaning && found != all.end()) {
      meaning = in_objects(in_columns(found->text, found - all.begin()), name);
    }
    if (!meaning && name == "pi") meaning = Expression::constant(std::numbers::pi);
    return meaning;
  });
}

}  // namespace unsmear

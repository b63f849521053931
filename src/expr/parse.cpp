#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>

#include "unsmear/base/errors.hpp"
#include "unsmear/expr/expression.hpp"
#include "unsmear/expr/functions.hpp"

namespace unsmear {
namespace {

bool starts_word(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool in_word(char c) { return starts_word(c) || is_digit(c) || c == '.'; }

/// Recursive descent, from the loosest binding to the tightest.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expression whole() {
    auto result = either();
    if (peek() == '=') fail("'==' to compare");
    if (position_ < text_.size()) fail("an operator or the end");
    return result;
  }

 private:
  using Rule = Expression (Parser::*)();

  [[noreturn]] void fail(std::string_view wanted) const {
    // Python and C++ rank & and | differently among the comparisons, so neither is guessed.
    const auto rest = text_.substr(position_);
    const bool is_bitwise = rest.starts_with('&') || rest.starts_with('|') ||
                            rest.starts_with('>') || rest.starts_with('<');
    throw InputError(
        "in \"{:.200}\", expected {} at character {}{}", text_, wanted, position_ + 1,
        is_bitwise ? "; join conditions by `and` or `or`, and test a bit by bit(x, n)" : "");
  }

  char peek() {
    while (position_ < text_.size() &&
           std::isspace(static_cast<unsigned char>(text_[position_])) != 0) {
      ++position_;
    }
    return position_ < text_.size() ? text_[position_] : '\0';
  }

  std::optional<std::string> accept(std::initializer_list<std::string_view> tokens) {
    peek();
    for (const auto token : tokens) {
      const auto end = position_ + token.size();
      if (!text_.substr(position_).starts_with(token)) continue;
      if (starts_word(token[0]) && end < text_.size() && in_word(text_[end])) continue;
      position_ = end;
      return std::string(token);
    }
    return std::nullopt;
  }

  void expect(std::string_view token) {
    if (!accept({token})) fail(formatted("'{}'", token));
  }

  Expression nested(Rule rule) {
    if (++depth_ > deepest_expression) {
      throw InputError("an expression is nested more than {} levels deep, which is the limit",
                       deepest_expression);
    }
    auto result = (this->*rule)();
    --depth_;
    return result;
  }

  static Expression binary(std::string name, Expression left, Expression right) {
    auto result = Expression::call(std::move(name), {});
    result.arguments.push_back(std::move(left));
    result.arguments.push_back(std::move(right));
    return result;
  }

  /// Parses operators from left to right. `name` stands for all the tokens, if they are spellings
  /// of one operator.
  Expression chain(Rule operand, std::initializer_list<std::string_view> tokens,
                   const char* name = nullptr) {
    auto result = (this->*operand)();
    while (const auto token = accept(tokens)) {
      result = binary(name != nullptr ? name : *token, std::move(result), (this->*operand)());
    }
    return result;
  }

  Expression either() { return chain(&Parser::both, {"or", "||"}, "or"); }
  Expression both() { return chain(&Parser::negation, {"and", "&&"}, "and"); }
  Expression negation() {
    return accept({"not", "!"}) ? Expression::call("not", {nested(&Parser::negation)})
                                : comparison();
  }

  Expression comparison() {
    Expression result{.kind = Expression::Kind::comparison};
    result.arguments.push_back(sum());
    while (const auto token = accept({"<=", ">=", "==", "!=", "<", ">"})) {
      result.operators.push_back(*token);
      result.arguments.push_back(sum());
    }
    if (result.operators.empty()) return std::move(result.arguments[0]);
    return result;
  }

  Expression sum() { return chain(&Parser::product, {"+", "-"}); }
  Expression product() { return chain(&Parser::sign, {"*", "/", "%"}); }

  Expression sign() {
    if (const auto token = accept({"-", "+"})) {
      return binary(*token, Expression::constant(0), nested(&Parser::sign));
    }
    auto base = indexed();
    return accept({"^", "**"}) ? binary("^", std::move(base), nested(&Parser::sign)) : base;
  }

  Expression indexed() {
    auto result = atom();
    while (accept({"["})) {
      const auto open = Expression::constant(std::nan(""));
      const auto first = peek() == ':' ? open : nested(&Parser::either);
      const bool is_slice = accept({":"}).has_value();
      result = binary(is_slice ? "[:]" : "[]", std::move(result), first);
      if (is_slice) result.arguments.push_back(peek() == ']' ? open : nested(&Parser::either));
      expect("]");
    }
    return result;
  }

  Expression atom() {
    if (accept({"("})) {
      auto inner = nested(&Parser::either);
      expect(")");
      return inner;
    }
    if (accept({"`"})) {
      const auto start = position_;
      position_ = std::min(text_.find('`', start), text_.size());
      auto result = Expression::variable(std::string(text_.substr(start, position_ - start)));
      expect("`");
      return result;
    }
    if (starts_word(peek())) return name_or_call();

    double value = 0;
    const auto [end, error] =
        std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (error != std::errc()) fail("a name, a number or '('");
    position_ = end - text_.data();
    return Expression::constant(value);
  }

  Expression name_or_call() {
    const auto start = position_;
    while (position_ < text_.size() && in_word(text_[position_])) ++position_;
    std::string name(text_.substr(start, position_ - start));
    if (!accept({"("})) return Expression::variable(name);

    // muons.Pt() is pt(muons).
    std::vector<Expression> arguments;
    if (const auto dot = name.rfind('.'); dot != std::string::npos) {
      arguments.push_back(Expression::variable(name.substr(0, dot)));
      name.erase(0, dot + 1);
    }
    if (!accept({")"})) {
      do {
        arguments.push_back(nested(&Parser::either));
      } while (accept({","}));
      expect(")");
    }
    const auto& function = find_function(name, arguments.size());
    return Expression::call(function.name, std::move(arguments));
  }

  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text) {
  if (text.size() > longest_expression) {
    throw InputError("an expression has {} characters; the limit is {}", text.size(),
                     longest_expression);
  }
  return Parser(text).whole();
}

std::string quote_name(const std::string& name) {
  const bool plain =
      !name.empty() && starts_word(name[0]) && std::ranges::all_of(name, in_word) && name != "not";
  return plain ? name : "`" + name + "`";
}

void collect_names(const Expression& expression, std::vector<std::string>& names) {
  if (expression.kind == Expression::Kind::name &&
      std::ranges::find(names, expression.name) == names.end()) {
    names.push_back(expression.name);
  }
  for (const auto& argument : expression.arguments) collect_names(argument, names);
}

}  // namespace unsmear

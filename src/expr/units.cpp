#include "unsmear/expr/units.hpp"

#include <cmath>
#include <optional>

#include "unsmear/expr/functions.hpp"

namespace unsmear {

bool stands_apart(const Expression& parent, std::size_t argument) {
  using enum Function::Gives;
  const auto gives = gives_of(parent);
  return gives == condition || gives == pure_number || (gives == items_of_first && argument > 0);
}

Dimension dimension(const Expression& e,
                    const std::function<double(const std::string&)>& power_of) {
  using enum Function::Gives;
  const auto is_number = [](const Expression& own) { return own.kind == Expression::Kind::number; };
  if (e.kind == Expression::Kind::name) return {power_of(e.name)};
  if (e.calls(attribute_of)) return dimension(e.arguments[1], power_of);
  const auto gives = gives_of(e);
  if (is_number(e) || stands_apart(e, 0) || gives == as_stored) return {0};
  if (gives == particles_in_file_unit) return {1};

  Dimension result;
  std::vector<double> powers;
  for (std::size_t i = 0; i < e.arguments.size() && !stands_apart(e, i); ++i) {
    const auto [power, is_mixed] = dimension(e.arguments[i], power_of);
    powers.push_back(power);
    result.is_mixed = result.is_mixed || is_mixed;
  }
  if (gives == momentum) {
    result.power = std::isnan(powers[0]) ? 1 : powers[0];
  } else if (e.calls("*") || e.calls("/")) {
    result.power = e.calls("*") ? powers[0] + powers[1] : powers[0] - powers[1];
  } else if (e.calls("dot") || e.calls("dot3")) {
    result.power = powers[0] + powers[1];
  } else if (e.calls("sqrt")) {
    result.power = powers[0] / 2;
  } else if (e.calls("^") && is_number(e.arguments[1])) {
    result.power = powers[0] * e.arguments[1].number;
  } else if (e.calls("^")) {
    result.power = powers[0] == 0 && powers[1] == 0 ? 0 : std::nan("");
  } else {
    // In max(25, pt(a)) the number has the other's unit, and 0 is the same in any unit.
    std::optional<double> leading;
    for (std::size_t i = 0; i < powers.size() && !leading; ++i) {
      if (!is_number(e.arguments[i])) leading = powers[i];
    }
    result.power = leading.value_or(0);
    for (std::size_t i = 0; i < powers.size(); ++i) {
      const bool is_zero = is_number(e.arguments[i]) && e.arguments[i].number == 0;
      result.is_mixed = result.is_mixed || (!is_zero && powers[i] != result.power);
    }
  }
  return result;
}

bool has_momentum_unit(const Expression& expression) {
  return dimension(expression, [](const std::string&) { return std::nan(""); }).power == 1;
}

}  // namespace unsmear

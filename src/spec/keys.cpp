#include "unsmear/spec/keys.hpp"

#include <cmath>

#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

/// Returns a large or small number as a card has it, such as 1e-6.
std::string short_number(double value) {
  auto text = formatted("{:.7g}", value);
  const auto mark = text.find('e');
  if (mark == std::string::npos) return text;
  return formatted("{}e{}", text.substr(0, mark), std::stoi(text.substr(mark + 1)));
}

std::string card_spelling(const Json& value) {
  if (value.is_number()) return short_number(value.get<double>());
  if (!value.is_array()) return json_text(value);
  std::vector<std::string> items;
  for (const auto& item : value) items.push_back(card_spelling(item));
  return "[" + join(items) + "]";
}

}  // namespace

namespace takes {

Takes<bool> flag() { return {"`true`, `false`", &Setting::flag}; }
Takes<std::string> text() { return {"Text", &Setting::text}; }
Takes<std::vector<std::string>> texts() { return {"A list of texts", &Setting::texts}; }

Takes<std::vector<NamedExpression>> named_expressions() {
  return {"Named expressions", [](const Setting& table) {
            std::vector<NamedExpression> all;
            for (const auto& [name, value] : table.entries()) {
              check_name(name, value);
              all.push_back({name, value.text()});
            }
            return all;
          }};
}

Takes<double> number(double min, double max) {
  return {short_number(min) + " to " + short_number(max),
          [=](const Setting& value) { return value.number(min, max); }};
}

Takes<double> positive() { return {"Above 0", number(1e-30, 1e30).read}; }

Takes<std::size_t> count(std::size_t min, std::size_t max) {
  return {number(static_cast<double>(min), static_cast<double>(max)).text,
          [=](const Setting& value) { return value.count(min, max); }};
}

Takes<std::array<double, 2>> interval() { return {"`[low, high]`", &Setting::interval}; }

Takes<std::array<double, 2>> finite_interval() {
  return {interval().text, [](const Setting& value) {
            const auto ends = value.interval();
            if (!std::isfinite(ends[1] - ends[0])) value.refuse("two finite numbers");
            return ends;
          }};
}

Takes<std::size_t> one_of(const std::vector<std::string>& names) {
  return {"`\"" + join(names, "\"`, `\"") + "\"`",
          [names](const Setting& value) { return value.choice(names); }};
}

}  // namespace takes

bool KeyHelp::is_blank(const Json& value) const {
  return value.is_null() ||
         (!is_required && value == initial &&
          (value.empty() || (value.is_string() && value.get_ref<const std::string&>().empty())));
}

std::string manual_table(const std::string& title, const std::vector<KeyHelp>& keys) {
  auto table = formatted("| `{}` | Takes | Default | Meaning |\n|-|-|-|-|\n", title);
  for (const auto& key : keys) {
    auto initial = key.is_required ? "Required" : key.default_text;
    if (initial.empty() && !key.is_blank(key.initial))
      initial = "`" + card_spelling(key.initial) + "`";
    table += formatted("| `{}` | {} | {} | {} |\n", key.name, key.takes, initial, key.meaning);
  }
  return table;
}

}  // namespace unsmear

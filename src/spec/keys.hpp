#pragma once

#include <functional>
#include <tuple>

#include "unsmear/base/setting.hpp"
#include "unsmear/spec/analysis.hpp"

// Each key of a card's table is declared once, as a `Key`. Reading, writing, the suggestions for a
// misspelled key and the manual's table all follow from that.

namespace unsmear {

/// The values that a key takes.
template <class T>
struct Takes {
  std::string text;  ///< How the manual describes them.
  std::function<T(const Setting&)> read;
};

namespace takes {

Takes<bool> flag();
Takes<std::string> text();
/// Takes a list of strings, or a single one.
Takes<std::vector<std::string>> texts();
/// Takes a table of expressions, whose names can stand in other expressions.
Takes<std::vector<NamedExpression>> named_expressions();
Takes<double> number(double min, double max);
Takes<double> positive();
Takes<std::size_t> count(std::size_t min, std::size_t max);
Takes<std::array<double, 2>> interval();
Takes<std::array<double, 2>> finite_interval();
/// Gives the name's place in the list.
Takes<std::size_t> one_of(const std::vector<std::string>& names);

template <class Enum>
Takes<Enum> choice() {
  return {one_of(spellings<Enum>()).text, &Setting::choice<Enum>};
}

}  // namespace takes

/// Returns a value as a card spells it. An open one is null.
template <class T>
Json card_value(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return spelling(value);
  } else if constexpr (std::is_same_v<T, std::array<double, 2>>) {
    return interval_json(value);
  } else if constexpr (std::is_same_v<T, std::vector<NamedExpression>>) {
    Json table = Json::object();
    for (const auto& [name, text] : value) table[name] = text;
    return table;
  } else if constexpr (requires { value.names(); }) {
    return value.names();
  } else if constexpr (requires { value.has_value(); }) {
    return value ? card_value(*value) : Json();
  } else {
    return value;
  }
}

/// What is known of a key without its table's type.
struct KeyHelp {
  std::string name, takes, meaning;
  Json initial;              ///< Its member's own default.
  std::string default_text;  ///< It replaces that, where the default depends on something.
  std::string need;          ///< What it has no effect without.
  bool is_required = false;
  bool is_open = false;  ///< Whether it may change after the training.

  /// Returns whether a card need not state this value, as it says nothing.
  [[nodiscard]] bool is_blank(const Json& value) const;
};

/// Returns a Markdown table, whose first row starts with the `title`.
std::string manual_table(const std::string& title, const std::vector<KeyHelp>& keys);

/// A key's value that is left for the caller to read, as it is a table or depends on other keys.
struct Deferred : Setting {
  std::string key;

  /// Returns the value as JSON, given the table that has the key.
  [[nodiscard]] const Json& in(const Json& table) const { return table[key]; }
};

/// A key that sets a member of a `Spec`, or of its base. Its default is that member's.
template <class Spec>
struct Key {
  template <class Member, class Owner, class T>
  Key(const char* name, Member Owner::* member, const Takes<T>& takes, const char* meaning)
      : help{name, takes.text, meaning, card_value(Owner{}.*member)},
        read([member, read = takes.read](const Setting& value, Spec& spec) {
          spec.*member = read(value);
        }),
        write([member](const Spec& spec) { return card_value(spec.*member); }) {}

  /// Declares a key that is only found. It is not written.
  Key(const char* name, std::optional<Deferred> Spec::* member, const char* takes,
      const char* meaning)
      : help{name, takes, meaning},
        read([member, name](const Setting& value, Spec& spec) {
          spec.*member = Deferred{value, name};
        }),
        write([](const Spec&) { return Json(); }) {}

  Key required() && {
    help.is_required = true;
    return std::move(*this);
  }
  Key by_default(const char* text) && {
    help.default_text = text;
    return std::move(*this);
  }
  /// Lets `--set` change the key for a model that is trained already.
  Key after_training() && {
    help.is_open = true;
    return std::move(*this);
  }
  /// Declares a requirement. Unless the `condition` holds, the key is refused and is not written.
  Key needs(const char* text, std::function<bool(const Spec&)> condition) && {
    help.need = text;
    applies = std::move(condition);
    return std::move(*this);
  }

  KeyHelp help;
  std::function<void(const Setting&, Spec&)> read;
  std::function<Json(const Spec&)> write;
  std::function<bool(const Spec&)> applies = [](const Spec&) { return true; };
};

template <class Member, class Spec, class T>
Key(const char*, Member Spec::*, Takes<T>, const char*) -> Key<Spec>;

template <class Spec>
struct KeyTable {
  std::string title;  ///< Its title in the manual, such as "[network]".
  std::vector<Key<Spec>> keys;

  /// Returns the names of the keys that are `wanted`.
  [[nodiscard]] std::vector<std::string> names(const std::function<bool(const Key<Spec>&)>& wanted =
                                                   [](const Key<Spec>&) { return true; }) const {
    std::vector<std::string> all;
    for (const auto& key : keys) {
      if (wanted(key)) all.push_back(key.help.name);
    }
    return all;
  }

  /// Returns the names of the keys that may change after the training.
  [[nodiscard]] std::vector<std::string> open_names() const {
    return names([](const Key<Spec>& key) { return key.help.is_open; });
  }

  /// Changes `spec` where the `table` has a key. Then `settle` may fill in defaults that depend on
  /// other keys. Throws InputError for a key that is unknown, missing, wrong or without effect.
  [[nodiscard]] Spec read(const Setting& table, Spec spec = {},
                          const std::function<void(Spec&)>& settle = {}) const {
    for (const auto& key : keys) {
      if (const auto value = table.find(key.help.name)) key.read(*value, spec);
    }
    // Only keys that this table can use are suggested in place of an unknown one.
    table.allow(names(
        [&](const Key<Spec>& key) { return key.applies(spec) || table.find(key.help.name); }));
    for (const auto& key : keys) {
      if (key.help.is_required) std::ignore = table[key.help.name];
    }
    if (settle) settle(spec);
    for (const auto& key : keys) {
      if (const auto value = table.find(key.help.name); value && !key.applies(spec))
        throw InputError("{} needs {}", value->path(), key.help.need);
    }
    return spec;
  }

  [[nodiscard]] Json write(const Spec& spec) const {
    Json table = Json::object();
    for (const auto& key : keys) {
      if (auto value = key.write(spec); key.applies(spec) && !key.help.is_blank(value))
        table[key.help.name] = std::move(value);
    }
    return table;
  }

  [[nodiscard]] std::string manual() const {
    std::vector<KeyHelp> all;
    all.reserve(keys.size());
    for (const auto& key : keys) all.push_back(key.help);
    return manual_table(title, all);
  }
};

}  // namespace unsmear

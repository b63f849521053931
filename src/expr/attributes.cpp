#include "unsmear/expr/attributes.hpp"

#include <algorithm>
#include <ranges>

#include "unsmear/base/errors.hpp"
#include "unsmear/expr/definitions.hpp"
#include "unsmear/expr/functions.hpp"

namespace unsmear {
namespace {

/// Returns whether each item of the result belongs to the same item of the arguments.
bool keeps_items(const Expression& e) {
  return e.kind == Expression::Kind::comparison || e.calls(padded_like) ||
         (e.kind == Expression::Kind::call &&
          find_function(e.name, e.arguments.size()).is_item_wise);
}

/// Returns how many of the first arguments the result's items come from. The others only choose.
std::size_t item_sources(const Expression& e) {
  using enum Function::Gives;
  // The four numbers of a constructor all belong to the same item.
  if (gives_of(e) == items_of_first || gives_of(e) == particles_in_file_unit) return 1;
  return keeps_items(e) || e.calls("merge") ? e.arguments.size() : 0;
}

/// Returns whether `test` holds for the expression, or for one that its items come from.
bool any_source(const Expression& e, bool (*test)(const Expression&)) {
  if (test(e)) return true;
  // A single item, as in delta_r(Jet, sort(Jet)[0]), serves a whole list in any order.
  if (e.calls("[]") && e.arguments[1].kind == Expression::Kind::number) return false;
  return std::ranges::any_of(std::span(e.arguments).first(item_sources(e)),
                             [&](const Expression& own) { return any_source(own, test); });
}

bool is_sorted(const Expression& e) {
  return any_source(e, [](const Expression& own) { return own.calls("sort"); });
}

bool is_reordered(const Expression& e) {
  return is_sorted(e) || any_source(e, [](const Expression& own) { return own.calls("take"); });
}

/// Returns whether the attribute is computed from the items that this step gives, or from those of
/// the same step on another list, as Jet_btag[good] > 0.5 is for Jet[good].
bool takes_step(const Expression& attribute, const Expression& step) {
  if (keeps_items(attribute)) {
    return std::ranges::any_of(std::span(attribute.arguments).first(item_sources(attribute)),
                               [&](const Expression& own) { return takes_step(own, step); });
  }
  if (!attribute.calls(step.name)) return false;
  const auto choosers = [](const Expression& e) {
    return e.arguments.size() == 1 ? std::vector{Expression::call("pt", e.arguments)}
                                   : std::vector(e.arguments.begin() + 1, e.arguments.end());
  };
  return std::ranges::equal(choosers(attribute), choosers(step), are_same);
}

/// Returns the attribute of one of `count` merged lists. Each merge of as many in it gives its own.
Expression merged_part(Expression attribute, std::size_t part, std::size_t count) {
  if (attribute.calls("merge") && attribute.arguments.size() == count)
    return attribute.arguments[part];
  if (keeps_items(attribute)) {
    for (auto& own : attribute.arguments) own = merged_part(std::move(own), part, count);
  }
  return attribute;
}

/// Gives the items their numbers where the two match, place by place or else without their padding.
void attach(const Value& numbers, Value& items) {
  require_width(numbers, 1);
  if (numbers.is_list() && !items.is_list()) return;
  std::vector<double> attached(items.items());
  const bool by_place =
      numbers.offsets == items.offsets && !items.is_shifted && !numbers.is_shifted;
  for (std::size_t event = 0; event < items.events(); ++event) {
    const auto held = [&](const Value& list) {
      return std::views::iota(list.first(event), list.first(event + 1)) |
             std::views::filter([&](std::size_t item) { return by_place || list.holds(item); });
    };
    auto to = held(items), from = held(numbers);
    if (numbers.is_list() && std::ranges::distance(to) != std::ranges::distance(from)) return;
    for (auto next = from.begin(); const std::size_t item : to)
      attached[item] = numbers.values[numbers.is_list() ? *next++ : event];
  }
  items.attribute = std::move(attached);
}

struct AttributeFollower {
  /// Returns the object's value, with the attribute if it matches a list on the way.
  [[nodiscard]] Value follow(const Expression& object, const Expression& attribute) const {
    const std::size_t sources = item_sources(object);
    const bool is_its_step = sources == 1 && !keeps_items(object) && takes_step(attribute, object);
    if (sources == 0 || is_its_step) {
      if (!is_its_step && is_sorted(attribute)) {
        throw InputError(
            "it is sorted in another way than its object; give it as the file stores it, and it "
            "will follow the object");
      }
      Value items = value_of(object);
      attach(value_of(attribute), items);
      return items;
    }
    std::vector<Value> arguments;
    for (const auto& own : object.arguments) {
      const std::size_t i = arguments.size();
      arguments.push_back(i >= sources            ? value_of(own)
                          : object.calls("merge") ? follow(own, merged_part(attribute, i, sources))
                                                  : follow(own, attribute));
    }
    Value items = apply(object, arguments);
    // An array of tags may belong to a part of the stored list, as to detector[2:].
    if (!items.attribute && !is_reordered(object)) attach(value_of(attribute), items);
    return items;
  }

  const ValueOf& value_of;
  const Apply& apply;
};

}  // namespace

Value attribute_values(const Expression& object, const Expression& attribute,
                       const ValueOf& value_of, const Apply& apply) {
  const Value particles = AttributeFollower{value_of, apply}.follow(object, attribute);
  if (particles.width != 4) throw InputError("only particles have attributes");
  if (!particles.attribute) {
    throw InputError(
        "it needs one number for each particle of the stored list, as Jet_btag has for Jet[pt(Jet) "
        "> 25], or one for each list of a merge, as in merge(Electron_charge, Muon_charge)");
  }
  Value numbers{{.values = *particles.attribute, .offsets = particles.offsets}, particles.places};
  numbers.is_shifted = particles.is_shifted;
  for (std::size_t item = 0; item < numbers.items(); ++item) {
    if (particles.is_absent_particle(item)) numbers.values[item] = 0;
  }
  return numbers;
}

}  // namespace unsmear

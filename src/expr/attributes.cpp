#include "unsmear/expr/attributes.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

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

/// Returns whether it filters, indexes, slices or sorts a list.
bool is_step(const Expression& e) { return item_sources(e) == 1 && !keeps_items(e); }

/// Returns whether `test` holds for one of the values that an attribute is computed from item by
/// item.
bool any_operand(const Expression& e, const std::function<bool(const Expression&)>& test) {
  if (!keeps_items(e)) return test(e);
  return std::ranges::any_of(std::span(e.arguments).first(item_sources(e)),
                             [&](const Expression& own) { return any_operand(own, test); });
}

/// Returns whether the two do the same to their lists, as Jet[good] and Jet_btag[good] do.
bool are_same_step(const Expression& a, const Expression& b) {
  const auto choosers = [](const Expression& e) {
    return e.arguments.size() == 1 ? std::vector{Expression::call("pt", e.arguments)}
                                   : std::vector(e.arguments.begin() + 1, e.arguments.end());
  };
  return a.calls(b.name) && std::ranges::equal(choosers(a), choosers(b), are_same);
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

/// Returns whether the attribute itself has gone through all of the object's steps.
bool takes_all_steps(const Expression& attribute, const Expression& object) {
  if (!any_source(object, is_step)) return !is_sorted(attribute);
  if (is_step(object)) {
    return any_operand(attribute, [&](const Expression& own) {
      return are_same_step(own, object) && takes_all_steps(own.arguments[0], object.arguments[0]);
    });
  }
  const std::size_t sources = item_sources(object);
  return std::ranges::all_of(std::views::iota(std::size_t{0}, sources), [&](std::size_t i) {
    const Expression& own = object.arguments[i];
    if (object.calls("merge")) return takes_all_steps(merged_part(attribute, i, sources), own);
    return !any_source(own, is_step) || takes_all_steps(attribute, own);
  });
}

/// Gives the items their numbers where the two match: place by place, or without their padding if
/// the numbers know theirs.
void attach(const Value& numbers, Value& items) {
  require_width(numbers, 1);
  const bool by_place =
      numbers.offsets == items.offsets && !items.is_shifted && !numbers.is_shifted;
  if (numbers.is_list() && !by_place && (!items.is_list() || numbers.places.empty())) return;
  std::vector<double> attached(items.items());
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

[[noreturn]] void refuse_other_steps() {
  throw InputError(
      "it is filtered or sorted in another way than its object; give it as the file stores it, and "
      "it will follow the object");
}

struct AttributeFollower {
  /// Returns the object's value, with the attribute if it matches a list on the way.
  [[nodiscard]] Value follow(const Expression& object, const Expression& attribute) const {
    const std::size_t sources = item_sources(object);
    if (sources == 0 && is_sorted(attribute)) refuse_other_steps();
    const auto ends_alike = [&](const Expression& own) { return are_same_step(own, object); };
    if (sources == 0 || (is_step(object) && any_operand(attribute, ends_alike))) {
      Value items = value_of(object);
      const Value numbers = value_of(attribute);
      // In delta_r(Jet, Muon[0]) for Jet[0], the same index only picks the muon.
      if (sources == 0 || numbers.is_list() == items.is_list()) {
        if (!takes_all_steps(attribute, object)) refuse_other_steps();
        attach(numbers, items);
        return items;
      }
    }
    std::vector<Value> arguments;
    bool has_parts = false;
    for (const auto& own : object.arguments) {
      const std::size_t i = arguments.size();
      const auto part = object.calls("merge") ? merged_part(attribute, i, sources) : attribute;
      has_parts = has_parts || !are_same(part, attribute);
      arguments.push_back(i < sources ? follow(own, part) : value_of(own));
      if (has_parts && !arguments.back().attribute) {
        throw InputError(
            "part {} of its merge does not fit that of the object; give the lists in the same "
            "order",
            i + 1);
      }
    }
    Value items = apply(object, arguments);
    // An array of tags may belong to a part of the stored list, as to detector[2:].
    if (!items.attribute && !is_reordered(object)) attach(value_of(attribute), items);
    return items;
  }

  const ValueOf& value_of;
  const Apply& apply;
};

/// Finds the `stored_index` of an object's particles.
class IndexFollower {
 public:
  IndexFollower(const ValueOf& value_of, const Apply& apply) : value_of_(value_of), apply_(apply) {}

  /// Returns the object's value, with the indices as its attribute.
  Value indexed(const Expression& object) {
    Value items = follow(object);
    for (std::size_t event = 0; event < items.events(); ++event) {
      for (std::size_t item = items.first(event); item < items.first(event + 1); ++item) {
        double& own = (*items.attribute)[item];
        if (std::isnan(own)) continue;
        const auto list = static_cast<std::size_t>(own / list_spacing);
        own = std::fmod(own, list_spacing);
        for (const auto& earlier : std::span(lists_).first(list))
          own += static_cast<double>(earlier.lengths[event]);
      }
    }
    return items;
  }

 private:
  /// On its way an item carries its index, plus this times the number of its list.
  static constexpr double list_spacing = 1ULL << 32;

  struct StoredList {
    const Expression* source;
    std::vector<std::size_t> lengths;
  };

  Value follow(const Expression& object) {
    const std::size_t sources = item_sources(object), known = lists_.size();
    if (sources == 0) return numbered(object, value_of_(object));
    std::vector<Value> arguments;
    arguments.reserve(object.arguments.size());
    for (const auto& own : object.arguments) arguments.push_back(value_of_(own));
    // In (1 + correction) * Jet the items are those of Jet, and the correction is no further list.
    const auto leading = std::ranges::max_element(
        arguments.begin(), arguments.begin() + static_cast<std::ptrdiff_t>(sources), {},
        [](const Value& own) { return std::pair(own.is_list(), own.width); });
    for (std::size_t i = 0; i < sources; ++i) {
      if (object.calls("merge") || &arguments[i] == &*leading)
        arguments[i] = follow(object.arguments[i]);
    }
    Value items = apply_(object, arguments);
    if (items.attribute) return items;
    // The numbers were no items, but the parts of one, as in epxpypz(four_numbers).
    lists_.resize(known);
    return numbered(object, std::move(items));
  }

  Value numbered(const Expression& source, Value items) {
    auto list = std::ranges::find_if(
        lists_, [&](const StoredList& own) { return are_same(*own.source, source); });
    if (list == lists_.end()) list = lists_.insert(list, {&source, {}});
    const double start = list_spacing * static_cast<double>(list - lists_.begin());
    list->lengths.clear();
    items.attribute.emplace();
    for (std::size_t event = 0; event < items.events(); ++event) {
      list->lengths.push_back(items.count(event));
      for (std::size_t i = 0; i < items.count(event); ++i)
        items.attribute->push_back(start + static_cast<double>(i));
    }
    return items;
  }

  const ValueOf& value_of_;
  const Apply& apply_;
  std::vector<StoredList> lists_;
};

}  // namespace

Value attribute_values(const Expression& object, const Expression& attribute,
                       const ValueOf& value_of, const Apply& apply) {
  const Value particles = attribute.calls(stored_index)
                              ? IndexFollower(value_of, apply).indexed(object)
                              : AttributeFollower{value_of, apply}.follow(object, attribute);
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

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/expr/attributes.hpp"
#include "unsmear/expr/expression.hpp"
#include "unsmear/expr/functions.hpp"

namespace unsmear {
namespace lists {
namespace {

using Gives = Function::Gives;
using Arguments = std::span<const Value>;
constexpr double missing = std::numeric_limits<double>::quiet_NaN();

void require_list(const Column& column) {
  if (!column.is_list()) {
    throw InputError("a list is needed, but there is one value for each event");
  }
}

/// Returns the place of an item of `both[0]`. Plain numbers take that of the list which chooses
/// among them.
ListPlace place_beside(Arguments both, std::size_t item) {
  const ListPlace own = both[0].place(item), other = both.back().place(item);
  return own == ListPlace::plain || other == ListPlace::dropped ? other : own;
}

/// Returns new lists of the items of `both[0]` that choose(event, items) leaves in `items`. `both`
/// may have a second list beside it.
template <class Choose>
Value rearrange(Arguments both, const Choose& choose) {
  const Value& list = both[0];
  require_list(list);
  Value result = list.emptied({0});
  result.is_shifted = list.is_shifted || both.back().is_shifted;
  const bool has_places = !list.places.empty() || !both.back().places.empty();
  std::vector<std::size_t> items;
  for (std::size_t event = 0; event < list.events(); ++event) {
    items.resize(list.count(event));
    std::iota(items.begin(), items.end(), list.first(event));
    choose(event, items);
    for (const auto item : items) {
      result.add_item(list, item);
      if (has_places) result.places.push_back(place_beside(both, item));
    }
    result.offsets.push_back(result.items());
  }
  return result;
}

/// Returns where an index lies in an event's list, from 0. It is −1 before the start, and the
/// list's length beyond its end. A negative index counts the items from the end, without any
/// padding.
std::ptrdiff_t locate(const Value& list, std::size_t event, double index) {
  const auto count = static_cast<std::ptrdiff_t>(list.count(event));
  const auto length = static_cast<double>(count);
  if (list.places.empty()) {
    return static_cast<std::ptrdiff_t>(
        std::clamp(index < 0 ? index + length : index, -1.0, length));
  }
  const std::size_t first = list.first(event);
  if (index < 0) {
    std::ptrdiff_t at = count - 1;
    while (at >= 0 && !(list.counts_from_end(first + at) && ++index >= 0)) --at;
    return at;
  }
  std::ptrdiff_t at = 0;
  while (at < count && !(list.counts_from_front(first + at) && --index < 0)) ++at;
  return at;
}

/// Adds the item at an index of an event's list, or a missing one.
void add_item_at(const Value& list, std::size_t event, double index, Value& to) {
  const std::ptrdiff_t at = std::isnan(index) ? -1 : locate(list, event, index);
  if (at >= 0 && std::cmp_less(at, list.count(event)) && list.holds(list.first(event) + at)) {
    to.add_item(list, list.first(event) + at);
    return;
  }
  to.values.insert(to.values.end(), list.width, list.width == 4 ? 0 : missing);
  to.integers.clear();
  if (to.attribute) to.attribute->push_back(missing);
}

double whole_index(double index) {
  if (std::abs(index - std::round(index)) > 0) {
    throw InputError("the index {} is not a whole number", index);
  }
  return index;
}

Value filter(Arguments a) {
  const ParallelLists both(a);
  const Value& passes = both[1];
  return rearrange(both.all(), [&](std::size_t, auto& items) {
    std::erase_if(items, [&](std::size_t item) {
      const double value = passes.values[item];
      if (value != 1 && is_true(value) && place_beside(both.all(), item) <= ListPlace::filled) {
        throw InputError("a list in square brackets must be a condition, as in [x > 0]");
      }
      return !is_true(value);
    });
  });
}

Value index(Arguments a) {
  const Value& list = a[0];
  require_list(list);
  require_width(a[1], 1);
  if (a[1].is_list()) return filter(a);
  Value result = list.emptied({});
  for (std::size_t event = 0; event < list.events(); ++event) {
    add_item_at(list, event, whole_index(a[1].values[event]), result);
  }
  if (list.width == 1 || list.width == 4) return result;
  // The row of a matrix is a list of numbers.
  return {Column::lists(std::move(result.values), list.width)};
}

/// Follows indices that a file stores, in which a negative one means none.
Value take(Arguments a) {
  const Value& indices = a[1];
  require_list(a[0]);
  require_width(indices, 1);
  Value result = a[0].emptied(indices.offsets);
  result.places = indices.places;
  result.is_shifted = indices.is_shifted;
  for (std::size_t event = 0; event < a[0].events(); ++event) {
    for (std::size_t item = indices.first(event); item < indices.first(event + 1); ++item) {
      const bool points = indices.holds(item) && indices.values[item] >= 0;
      add_item_at(a[0], event, points ? indices.values[item] : missing, result);
    }
  }
  return result;
}

Value finite(Arguments a) {
  require_list(a[0]);
  Value result = a[0];
  result.places.resize(result.items());
  for (std::size_t i = 0; i < result.values.size(); ++i) {
    if (!std::isfinite(result.values[i])) result.places[i / result.width] = ListPlace::dropped;
  }
  return result;
}

Value slice(Arguments a) {
  for (const auto& end : a.subspan(1)) {
    if (end.is_list() || end.width != 1) throw InputError("the ends of a slice must be numbers");
  }
  const Value& list = a[0];
  if (std::ranges::count(list.places, ListPlace::dropped) > 0) {
    return slice(std::vector{list.without(ListPlace::dropped), a[1], a[2]});
  }
  bool is_shifted = list.is_shifted;
  Value result = rearrange(a.first(1), [&](std::size_t event, auto& items) {
    const auto count = std::ssize(items);
    const auto end = [&](const Column& given, std::ptrdiff_t open) {
      const double index = whole_index(given.values[event]), length = static_cast<double>(count);
      if (std::isnan(index)) return open;
      const auto at = std::max<std::ptrdiff_t>(locate(list, event, index), 0);
      const double with_padding = std::clamp(index < 0 ? index + length : index, 0.0, length);
      is_shifted = is_shifted || static_cast<double>(at) != with_padding;
      return at;
    };
    const auto first = end(a[1], 0), last = std::max(first, end(a[2], count));
    items.resize(last);
    items.erase(items.begin(), items.begin() + first);
  });
  result.is_shifted = is_shifted;
  return result;
}

/// Sorts by falling key, with the padding last. Without a key, particles go by pT and numbers by
/// value.
Value sort(Arguments a) {
  if (a.size() == 2 || a[0].width != 4) require_width(a.back(), 1);
  for (const auto& own : a) require_list(own);
  const ParallelLists both(a);
  const Value &list = both[0], &by = both.all().back();
  std::vector<double> keys(by.items());
  for (std::size_t item = 0; item < keys.size(); ++item) {
    const double key =
        by.width == 4 ? FourVector::load(&by.values[4 * item]).pt() : by.values[item];
    // A NaN goes first, where it makes the event invalid and is not quietly passed over.
    keys[item] = std::isnan(key) ? std::numeric_limits<double>::infinity() : key;
  }
  const auto key = [&](std::size_t item) { return keys[item]; };
  const auto is_item = [&](std::size_t item) {
    return place_beside(both.all(), item) <= ListPlace::filled;
  };
  const auto rank = [&](std::size_t item) {
    if (!is_item(item)) return std::pair(0, 0.0);
    return std::pair(list.is_absent_particle(item) ? 1 : 2, keys[item]);
  };
  bool is_shifted = false;
  Value result = rearrange(both.all(), [&](std::size_t, auto& items) {
    is_shifted = is_shifted || !std::ranges::is_partitioned(items, is_item);
    std::ranges::stable_sort(items, std::greater(), rank);
    is_shifted = is_shifted || (by.places.empty() && !list.places.empty() &&
                                !std::ranges::is_sorted(items, std::greater(), key));
  });
  result.is_shifted = result.is_shifted || is_shifted;
  return result;
}

Value merge(Arguments a) {
  Value result = a[0].emptied({0});
  for (const auto& part : a) {
    if (part.width != result.width) throw InputError("particles and numbers cannot be merged");
    result.is_shifted = result.is_shifted || part.is_shifted;
    if (!part.attribute) result.attribute.reset();
  }
  for (std::size_t event = 0; event < a[0].events(); ++event) {
    for (const auto& part : a) {
      // The next list follows this one's last item, and not its last vacant place.
      const std::size_t items_end = part.first(event) + locate(part, event, -1) + 1;
      for (std::size_t item = part.first(event); item < part.first(event + 1); ++item) {
        result.add_item(part, item);
        const bool is_missing = part.holds(item) && part.is_absent_particle(item);
        result.places.push_back(item >= items_end ? std::max(part.place(item), ListPlace::padding)
                                : is_missing      ? ListPlace::missing
                                                  : part.place(item));
      }
    }
    result.offsets.push_back(result.items());
  }
  result.integers.clear();
  if (result.width != 4 &&
      std::ranges::all_of(a, [](const Value& part) { return part.places.empty(); }))
    result.places.clear();
  result.find_padding();
  return result;
}

/// Calls visit(event, item) for the items of a list, without padding and missing particles.
template <class Visit>
void for_each_item(const Value& list, const Visit& visit) {
  for (std::size_t event = 0, events = list.events(); event < events; ++event) {
    for (std::size_t item = list.first(event); item < list.first(event + 1); ++item) {
      if (list.holds(item) && !list.is_absent_particle(item)) visit(event, item);
    }
  }
}

Value sum(Arguments a) {
  const Value& list = a[0];
  Value result{{.values = std::vector<double>(list.events() * list.width), .width = list.width}};
  for_each_item(list, [&](std::size_t event, std::size_t item) {
    for (std::size_t i = 0; i < list.width; ++i) {
      result.values[event * list.width + i] += list.values[item * list.width + i];
    }
  });
  return result;
}

Value count(Arguments a) {
  const Value& list = a[0];
  if (list.is_condition) return sum(a);
  Value result{{.values = std::vector<double>(list.events())}};
  for_each_item(list, [&](std::size_t event, std::size_t item) {
    // A particle of nothing but NaN may be padding or a corrupt one, so the count is not known.
    const bool is_unknown =
        list.width == 4 && std::ranges::all_of(std::span(list.values).subspan(4 * item, 4),
                                               [](double value) { return std::isnan(value); });
    result.values[event] += is_unknown ? missing : 1;
  });
  return result;
}

Value numbers(Arguments a) {
  Value array = a[0].without(ListPlace::dropped);
  Value result;
  for (std::size_t event = 0; event <= array.events(); ++event) {
    result.offsets.push_back(array.first(event) * array.width);
  }
  result.values = std::move(array.values);
  return result;
}

/// Reduces a list to a number. With several arguments it reduces them all, as in max(a, b).
Function reduction(const char* name, Gives gives, double start, double (*combine)(double, double)) {
  return {name, 1, 16, gives, [=](Arguments arguments) {
            Value result{{.values = std::vector(arguments[0].events(), start)}};
            for (const auto& list : arguments) {
              require_width(list, 1);
              if (arguments.size() > 1 && list.is_list()) {
                throw InputError(
                    "give one list or several numbers; minimum() and maximum() work item by item");
              }
              for_each_item(list, [&](std::size_t event, std::size_t item) {
                result.values[event] = combine(result.values[event], list.values[item]);
              });
            }
            // A list passes over its missing items, but max(a, b) needs both.
            if (arguments.size() == 1 || !std::isnan(start)) return result;
            for (const auto& numbers : arguments) {
              for (std::size_t event = 0; event < numbers.events(); ++event) {
                if (std::isnan(numbers.values[event])) result.values[event] = missing;
              }
            }
            return result;
          }};
}

/// Gives plain numbers the padding of particles. That may be told from their first two parts, such
/// as pT and η, which saves building them.
Value with_places_of(Arguments a) {
  Value result = a[0];
  const Value &first = a[1], &second = a.back();
  // A later file may hold the same columns as jagged lists.
  if (first.offsets != result.offsets || second.offsets != result.offsets) return result;
  result.places.resize(result.items());
  for (std::size_t i = 0; i < result.places.size(); ++i) {
    const bool is_padding =
        first.width == 4 ? !first.holds(i)
                         : first.values[i] < 0 || (first.values[i] == 0 && second.values[i] == 0);
    if (is_padding) result.places[i] = ListPlace::vacant;
  }
  return result;
}

}  // namespace
}  // namespace lists

std::vector<Function> list_functions() {
  using enum Function::Gives;
  return {
      {"[]", 2, 2, items_of_first, lists::index},
      {"[:]", 3, 3, items_of_first, lists::slice},
      {"take", 2, 2, items_of_first, lists::take},
      {"finite", 1, 1, items_of_first, lists::finite},
      {"sort", 1, 2, items_of_first, lists::sort},
      {"merge", 1, 16, items_of_all, lists::merge},
      {"sum", 1, 1, like_arguments, lists::sum},
      {"count", 1, 1, pure_number, lists::count},
      {"numbers", 1, 1, as_stored, lists::numbers},
      lists::reduction("min", like_arguments, lists::missing,
                       [](double a, double b) { return std::fmin(a, b); }),
      lists::reduction("max", like_arguments, lists::missing,
                       [](double a, double b) { return std::fmax(a, b); }),
      lists::reduction("any", condition, 0, [](double a, double b) { return is_true(b) ? 1 : a; }),
      lists::reduction("all", condition, 1, [](double a, double b) { return is_true(b) ? a : 0; }),
      {padded_like, 2, 3, items_of_first, lists::with_places_of},
      {attribute_of, 2, 2, other, nullptr},
      {stored_index, 0, 0, pure_number, nullptr},
      {as_condition, 1, 1, condition, [](std::span<const Value> a) { return a[0]; }},
  };
}

}  // namespace unsmear

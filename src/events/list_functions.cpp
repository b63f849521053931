#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "unsmear/base/errors.hpp"
#include "unsmear/events/expression.hpp"
#include "unsmear/events/four_vector.hpp"
#include "unsmear/events/functions.hpp"

namespace unsmear {
namespace {

using Gives = Function::Gives;
using Arguments = std::span<const Column>;
const double missing = std::nan("");

void require_list(const Column& column) {
  if (!column.is_list()) {
    throw InputError("a list is needed, but there is one value for each event");
  }
}

void require_parallel(const Column& list, const Column& numbers) {
  require_width(numbers, 1);
  if (numbers.offsets != list.offsets) {
    throw InputError("the lists have different lengths in some event");
  }
}

bool is_absent(const Column& column, std::size_t item) {
  return column.width == 4 && FourVector::load(&column.values[4 * item]).is_absent();
}

void add_item(const Column& from, std::size_t item, Column& to) {
  const double* first = &from.values[item * from.width];
  to.values.insert(to.values.end(), first, first + from.width);
  if (from.integers.empty() || to.integers.size() + from.width != to.values.size()) return;
  to.integers.insert(to.integers.end(), &from.integers[item * from.width],
                     &from.integers[item * from.width] + from.width);
}

/// The item at `place` in an event's list, or a missing one.
void add_item_at(const Column& list, std::size_t event, double place, Column& to) {
  if (place >= 0 && place < static_cast<double>(list.count(event))) {
    add_item(list, list.first(event) + static_cast<std::size_t>(place), to);
    return;
  }
  to.values.insert(to.values.end(), list.width, list.width == 4 ? 0 : missing);
  to.integers.clear();
}

/// New lists of the items that choose(event, items) leaves in `items`.
template <class Choose>
Column rearrange(const Column& list, const Choose& choose) {
  require_list(list);
  Column result{.width = list.width, .offsets = {0}};
  std::vector<std::size_t> items;
  for (std::size_t event = 0; event < list.events(); ++event) {
    items.resize(list.count(event));
    std::iota(items.begin(), items.end(), list.first(event));
    choose(event, items);
    for (const auto item : items) add_item(list, item, result);
    result.offsets.push_back(result.items());
  }
  return result;
}

/// A negative position counts from the end.
double position(const Column& index, std::size_t event, std::size_t count) {
  const double value = index.values[event];
  if (std::abs(value - std::round(value)) > 0) {
    throw InputError("the index {} is not a whole number", value);
  }
  return value < 0 ? value + static_cast<double>(count) : value;
}

Column index(Arguments a) {
  const Column& list = a[0];
  require_list(list);
  if (a[1].is_list()) {
    require_parallel(list, a[1]);
    if (std::ranges::any_of(a[1].values, [](double v) { return is_true(v) && v != 1; })) {
      throw InputError("a list in square brackets must be a condition, as in [x > 0]");
    }
    return rearrange(list, [&](std::size_t, auto& items) {
      std::erase_if(items, [&](std::size_t item) { return !is_true(a[1].values[item]); });
    });
  }
  require_width(a[1], 1);
  Column result{.width = list.width};
  for (std::size_t event = 0; event < list.events(); ++event) {
    add_item_at(list, event, position(a[1], event, list.count(event)), result);
  }
  // The row of a matrix is a list of numbers.
  return list.width == 1 || list.width == 4 ? result
                                            : Column::lists(std::move(result.values), list.width);
}

/// Follows indices that a file stores, in which a negative one means none.
Column take(Arguments a) {
  require_list(a[0]);
  require_width(a[1], 1);
  Column result{.width = a[0].width, .offsets = a[1].offsets};
  for (std::size_t event = 0; event < a[0].events(); ++event) {
    for (const double place : a[1].event(event)) add_item_at(a[0], event, place, result);
  }
  return result;
}

Column finite(Arguments a) {
  return rearrange(a[0], [&](std::size_t, auto& items) {
    std::erase_if(items, [&](std::size_t item) {
      return !std::ranges::all_of(std::span(a[0].values).subspan(item * a[0].width, a[0].width),
                                  [](double v) { return std::isfinite(v); });
    });
  });
}

Column slice(Arguments a) {
  for (const auto& end : a.subspan(1)) {
    if (end.is_list() || end.width != 1) throw InputError("the ends of a slice must be numbers");
  }
  return rearrange(a[0], [&](std::size_t event, auto& items) {
    const auto count = static_cast<double>(items.size());
    const auto end = [&](const Column& given, double open) {
      const double place = position(given, event, items.size());
      return static_cast<std::ptrdiff_t>(std::isnan(place) ? open : std::clamp(place, 0.0, count));
    };
    const auto first = end(a[1], 0), last = std::max(first, end(a[2], count));
    items.resize(last);
    items.erase(items.begin(), items.begin() + first);
  });
}

/// By falling key. Without one, particles go by pT and numbers by value.
Column sort(Arguments a) {
  const Column& list = a[0];
  if (a.size() == 2) require_parallel(list, a[1]);
  if (a.size() == 1 && list.width != 4) require_width(list, 1);
  const auto key = [&](std::size_t item) {
    const double value =
        a.back().width == 4 ? FourVector::load(&list.values[4 * item]).pt() : a.back().values[item];
    // A NaN goes first, where it makes the event invalid and is not quietly passed over.
    if (is_absent(list, item)) return -std::numeric_limits<double>::infinity();
    return std::isnan(value) ? std::numeric_limits<double>::infinity() : value;
  };
  return rearrange(list, [&](std::size_t, auto& items) {
    std::ranges::stable_sort(items, std::greater(), key);
  });
}

Column merge(Arguments a) {
  Column result{.width = a[0].width, .offsets = {0}};
  for (const auto& part : a) {
    if (part.width != result.width) throw InputError("particles and numbers cannot be merged");
  }
  for (std::size_t event = 0; event < a[0].events(); ++event) {
    for (const auto& part : a) {
      const auto own = part.event(event);
      result.values.insert(result.values.end(), own.begin(), own.end());
    }
    result.offsets.push_back(result.items());
  }
  return result;
}

Column sum(Arguments a) {
  const Column& list = a[0];
  Column result{.values = std::vector<double>(list.events() * list.width), .width = list.width};
  for (std::size_t event = 0; event < list.events(); ++event) {
    for (std::size_t item = list.first(event); item < list.first(event + 1); ++item) {
      for (std::size_t i = 0; i < list.width && !is_absent(list, item); ++i) {
        result.values[event * list.width + i] += list.values[item * list.width + i];
      }
    }
  }
  return result;
}

Column count(Arguments a) {
  Column result{.values = std::vector<double>(a[0].events())};
  for (std::size_t event = 0; event < result.values.size(); ++event) {
    for (std::size_t item = a[0].first(event); item < a[0].first(event + 1); ++item) {
      result.values[event] += is_absent(a[0], item) ? 0 : 1;
    }
  }
  return result;
}

Column numbers(Arguments a) {
  Column result{.values = a[0].values};
  for (std::size_t event = 0; event <= a[0].events(); ++event) {
    result.offsets.push_back(a[0].first(event) * a[0].width);
  }
  return result;
}

/// With several arguments it reduces them all, as in max(a, b).
Function reduction(const char* name, Gives gives, double start, double (*combine)(double, double)) {
  return {name, 1, 16, gives, [=](Arguments arguments) {
            Column result{.values = std::vector(arguments[0].events(), start)};
            for (const auto& list : arguments) {
              require_width(list, 1);
              if (arguments.size() > 1 && list.is_list()) {
                throw InputError(
                    "give one list or several numbers; minimum() and maximum() work item by item");
              }
              for (std::size_t event = 0; event < list.events(); ++event) {
                for (const double value : list.event(event)) {
                  result.values[event] = combine(result.values[event], value);
                }
              }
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

}  // namespace

std::vector<Function> list_functions() {
  constexpr auto same = Gives::like_first_argument, pure = Gives::pure_number;
  return {
      {"[]", 2, 2, same, index},
      {"[:]", 3, 3, same, slice},
      {"take", 2, 2, same, take},
      {"finite", 1, 1, same, finite},
      {"sort", 1, 2, same, sort},
      {"merge", 1, 16, same, merge},
      {"sum", 1, 1, same, sum},
      {"count", 1, 1, pure, count},
      {"numbers", 1, 1, Gives::other, numbers},
      reduction("min", same, missing, [](double a, double b) { return std::fmin(a, b); }),
      reduction("max", same, missing, [](double a, double b) { return std::fmax(a, b); }),
      reduction("any", pure, 0, [](double a, double b) { return is_true(b) ? 1 : a; }),
      reduction("all", pure, 1, [](double a, double b) { return is_true(b) ? a : 0; }),
  };
}

}  // namespace unsmear

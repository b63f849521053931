#include "unsmear/expr/value.hpp"

#include <algorithm>
#include <tuple>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/four_vector.hpp"

namespace unsmear {
namespace {

/// Returns the lists with the items for which keeps(event, item) holds.
template <class Keeps>
Value keep_items(const Value& list, const Keeps& keeps) {
  Value result = list.emptied({0});
  result.is_condition = list.is_condition;
  result.is_shifted = list.is_shifted;
  for (std::size_t event = 0; event < list.events(); ++event) {
    for (std::size_t item = list.first(event); item < list.first(event + 1); ++item) {
      if (!keeps(event, item)) continue;
      result.add_item(list, item);
      result.places.push_back(list.place(item));
    }
    result.offsets.push_back(result.items());
  }
  return result;
}

/// Two lists of one length are also out of step where they hold equally many items, and merging or
/// sorting has put their padding in different places, as in merge(a, b) and sort(merge(a, b)).
bool are_in_step(const Value& a, const Value& b, std::size_t event) {
  if (a.count(event) != b.count(event)) return false;
  if (a.places.empty() || b.places.empty()) return true;
  bool differ = false, have_moved = a.is_shifted || b.is_shifted;
  int surplus = 0;
  for (std::size_t i = a.first(event), j = b.first(event); i < a.first(event + 1); ++i, ++j) {
    differ = differ || a.holds(i) != b.holds(j);
    have_moved = have_moved || !a.counts_from_front(i) || !b.counts_from_front(j);
    surplus += (a.holds(i) ? 1 : 0) - (b.holds(j) ? 1 : 0);
  }
  return !differ || !have_moved || surplus != 0;
}

bool is_plain_list(const Value& list) {
  return list.is_list() && list.items() > 0 && list.places.empty();
}

}  // namespace

ListPlace common_place(ListPlace a, ListPlace b) {
  const auto [lower, higher] = std::minmax(a, b);
  return lower == ListPlace::plain || higher == ListPlace::dropped ? higher : lower;
}

bool Value::is_absent_particle(std::size_t item) const {
  return width == 4 && FourVector::load(&values[4 * item]).is_absent();
}

void Value::find_padding() {
  if (width != 4 || !is_list()) return;
  places.resize(items());
  for (std::size_t item = 0; item < places.size(); ++item) {
    if (holds(item))
      places[item] = is_absent_particle(item) ? ListPlace::vacant : ListPlace::filled;
  }
}

Value Value::emptied(std::vector<std::size_t> new_offsets) const {
  Value empty{{.width = width, .offsets = std::move(new_offsets)}};
  if (attribute) empty.attribute.emplace();
  return empty;
}

void Value::add_item(const Value& from, std::size_t item) {
  if (attribute && from.attribute) attribute->push_back((*from.attribute)[item]);
  const double* start = &from.values[item * width];
  values.insert(values.end(), start, start + width);
  if (from.integers.empty() || integers.size() + width != values.size()) return;
  integers.insert(integers.end(), &from.integers[item * width],
                  &from.integers[item * width] + width);
}

Value Value::without(ListPlace least) const {
  if (places.empty()) return *this;
  return keep_items(*this, [&](std::size_t, std::size_t item) { return places[item] < least; });
}

ParallelLists::ParallelLists(std::span<const Value> arguments) : given_(arguments) {
  if (std::ranges::any_of(given_, &Value::is_shifted) &&
      std::ranges::any_of(given_, is_plain_list)) {
    throw InputError(
        "the particles were sliced or sorted without their padding, but the plain numbers beside "
        "them with it; first take it out of those, as in btag[pt(jets) > 0]");
  }
  std::vector<bool> is_out_of_step;
  for (std::size_t i = 0; i < given_.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const Value &a = given_[i], &b = given_[j];
      if (!a.is_list() || !b.is_list()) continue;
      if (a.offsets == b.offsets && (a.places.empty() || b.places.empty() || a.places == b.places))
        continue;
      is_out_of_step.resize(a.events());
      for (std::size_t event = 0; event < a.events(); ++event) {
        if (!are_in_step(a, b, event)) is_out_of_step[event] = true;
      }
    }
  }
  if (std::ranges::count(is_out_of_step, true) == 0) return;

  for (const auto& own : given_) {
    const auto keeps = [&](std::size_t event, std::size_t item) {
      return !is_out_of_step[event] || own.holds(item);
    };
    compacted_.push_back(own.is_list() ? keep_items(own, keeps) : own);
    if (own.is_list() &&
        compacted_.back().offsets != std::ranges::find_if(compacted_, &Value::is_list)->offsets) {
      throw InputError("the lists have different lengths in some event");
    }
  }
}

Value ParallelLists::blank(std::size_t width) const {
  const auto arguments = all();
  const auto list = std::ranges::find_if(arguments, &Value::is_list);
  const Value& form = list != arguments.end() ? *list : arguments[0];
  Value result{{.values = std::vector<double>(form.items() * width),
                .width = width,
                .offsets = form.offsets}};
  for (const auto& own : arguments) {
    result.is_shifted = result.is_shifted || own.is_shifted;
    if (result.places.empty()) {
      result.places = own.places;
    } else if (!own.places.empty()) {
      std::ranges::transform(result.places, own.places, result.places.begin(), common_place);
    }
  }
  // The items stem from the first particles among the arguments, or else from the first numbers.
  const auto rank = [&](const Value& own) {
    return std::tuple(own.is_list() == result.is_list(), own.width, own.attribute.has_value());
  };
  result.attribute = std::ranges::max_element(arguments, {}, rank)->attribute;
  return result;
}

}  // namespace unsmear

#include "unsmear/events/side.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/events/four_vector.hpp"

namespace unsmear {
namespace {

/// Drops the softest of `members` and `next`, and keeps the others' order. A member that is not
/// finite always stays, so that it makes the event invalid.
void replace_softest(const FourVector& next, std::span<double> members) {
  const auto hardness = [](const FourVector& p) { return p.is_finite() ? p.pt() : INFINITY; };
  const auto at = [&](std::size_t i) { return hardness(FourVector::load(&members[i])); };
  std::size_t softest = 0;
  for (std::size_t i = 4; i < members.size(); i += 4) softest = at(i) <= at(softest) ? i : softest;
  if (hardness(next) <= at(softest)) return;
  std::ranges::copy(members.subspan(softest + 4), &members[softest]);
  next.store(&members[members.size() - 4]);
}

}  // namespace

Side Side::fitting(std::span<const ObjectSpec> specs, const Batch& objects) {
  Side side;
  for (const auto& spec : specs) {
    const auto& column = objects.columns.at(spec.name);
    if (column.width != 4) {
      side.add(spec.name,
               column.is_list() || column.width > 1 ? Slot::Kind::numbers : Slot::Kind::number,
               column.event(0).size());
    } else if (!column.is_list()) {
      side.add(spec.name, Slot::Kind::particle, 1);
    } else {
      std::size_t most = 1;
      for (std::size_t event = 0; event < objects.events; ++event) {
        std::size_t present = 0;
        for (std::size_t item = column.first(event); item < column.first(event + 1); ++item) {
          present += FourVector::load(&column.values[4 * item]).is_absent() ? 0 : 1;
        }
        most = std::max(most, present);
      }
      side.add(spec.name, Slot::Kind::collection, std::min(most, most_members));
    }
  }
  return side;
}

void Side::add(std::string name, Slot::Kind kind, std::size_t size) {
  const Slot& slot = slots_.emplace_back(std::move(name), kind, size, width_);
  width_ += slot.width();
  const bool single = kind == Slot::Kind::particle || kind == Slot::Kind::number;
  if (size == 0 || (single && size != 1) || width_ > most_numbers) {
    throw InputError(
        "'{}' has {} values in an event; it needs at least one, and a side may have {} in all",
        slot.name, size, most_numbers);
  }
}

const Slot* Side::find(std::string_view name) const {
  const auto found = std::ranges::find(slots_, name, &Slot::name);
  return found != slots_.end() ? &*found : nullptr;
}

const Slot& Side::slot(std::string_view name) const {
  if (const auto* found = find(name)) return *found;
  std::vector<std::string> names;
  names.reserve(slots_.size());
  for (const auto& known : slots_) names.push_back(known.name);
  throw InputError("the model has no object '{}' on this side; {}", name, suggest(name, names));
}

std::vector<std::size_t> Side::number_places() const {
  std::vector<std::size_t> places;
  for (const auto& slot : slots_) {
    for (std::size_t i = 0; !slot.has_particles() && i < slot.size; ++i) {
      places.push_back(slot.offset + i);
    }
  }
  return places;
}

const Slot& Side::slot_at(std::size_t place) const {
  return *std::ranges::find_if(slots_,
                               [&](const Slot& own) { return place < own.offset + own.width(); });
}

std::string Side::name_at(std::size_t place) const {
  const Slot& slot = slot_at(place);
  return slot.kind == Slot::Kind::numbers ? formatted("{}[{}]", slot.name, place - slot.offset)
                                          : slot.name;
}

void Side::put(const Slot& slot, std::span<const double> values, double* row) {
  double* place = row + slot.offset;
  if (slot.kind != Slot::Kind::collection) {
    if (values.size() != slot.width()) {
      throw InputError(
          "'{}' has {} values in one event where {} are expected; from a list of varying length, "
          "take items as in [0], or a sum() or count()",
          slot.name, values.size(), slot.width());
    }
    std::ranges::copy(values, place);
    return;
  }
  std::fill_n(place, slot.width(), 0.0);
  std::size_t count = 0;
  for (std::size_t i = 0; i + 3 < values.size(); i += 4) {
    const auto member = FourVector::load(&values[i]);
    if (member.is_absent()) continue;
    if (count < slot.size) {
      member.store(place + 4 * count);
    } else {
      replace_softest(member, {place, 4 * slot.size});
    }
    ++count;
  }
  place[4 * slot.size] = static_cast<double>(count);
}

std::vector<double> Side::pack(const Batch& objects) const {
  std::vector<double> rows(objects.events * width_);
  for (const auto& slot : slots_) {
    const auto& column = objects.columns.at(slot.name);
    if (slot.has_particles() != (column.width == 4)) {
      throw InputError("'{}' must be {}, as it was in the training", slot.name,
                       slot.has_particles() ? "four-vectors" : "plain numbers");
    }
    for (std::size_t event = 0; event < objects.events; ++event) {
      put(slot, column.event(event), &rows[event * width_]);
    }
  }
  return rows;
}

Batch Side::unpack(std::span<const double> rows) const {
  Batch objects{.events = rows.size() / width_};
  for (const auto& slot : slots_) {
    Column& column = objects.columns[slot.name];
    column.width = slot.has_particles() ? 4 : 1;
    if (slot.kind == Slot::Kind::collection || slot.kind == Slot::Kind::numbers) {
      column.offsets = {0};
    }
    column.values.reserve(objects.events * slot.size * column.width);
    for (std::size_t event = 0; event < objects.events; ++event) {
      const double* place = &rows[event * width_ + slot.offset];
      const auto items =
          slot.kind == Slot::Kind::collection ? slot.members(&rows[event * width_]) : slot.size;
      column.values.insert(column.values.end(), place, place + items * column.width);
      if (column.is_list()) column.offsets.push_back(column.items());
    }
  }
  return objects;
}

std::uint8_t Side::flags(const double* row) const {
  if (!std::all_of(row, row + width_, [](double value) { return std::isfinite(value); })) {
    return flag::invalid;
  }
  std::uint8_t flags = 0;
  for (const auto& slot : slots_) {
    const double* place = row + slot.offset;
    if (slot.kind == Slot::Kind::particle && FourVector::load(place).is_absent()) {
      return flag::unselected;
    }
    if (slot.kind == Slot::Kind::collection &&
        place[4 * slot.size] > static_cast<double>(slot.size)) {
      flags = flag::outside;
    }
  }
  return flags;
}

}  // namespace unsmear

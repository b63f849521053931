#include "unsmear/event/schema.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/setting.hpp"
#include "unsmear/expr/definitions.hpp"
#include "unsmear/expr/functions.hpp"

namespace unsmear {
namespace {

/// Drops the softest of `objects` and `next`, and keeps the others' order. A particle that is not
/// finite always stays, so that it makes the event invalid.
void replace_softest(std::span<const double> next, std::span<double> objects) {
  const auto hardness = [](const double* values) {
    const auto p = FourVector::load(values);
    return p.is_finite() ? p.pt() : INFINITY;
  };
  std::size_t softest = 0;
  for (std::size_t i = next.size(); i < objects.size(); i += next.size()) {
    if (hardness(&objects[i]) <= hardness(&objects[softest])) softest = i;
  }
  if (hardness(next.data()) <= hardness(&objects[softest])) return;
  std::ranges::copy(
      next, std::ranges::copy(objects.subspan(softest + next.size()), &objects[softest]).out);
}

/// Returns the slot's column, in which each four-vector is followed by its attributes.
Column with_attributes(const Slot& slot, const Batch& objects) {
  const Column& particles = objects.columns.at(slot.name);
  Column whole{std::vector<double>(particles.items() * slot.stride()), slot.stride(),
               particles.offsets};
  for (std::size_t item = 0; item < particles.items(); ++item)
    std::copy_n(&particles.values[4 * item], 4, &whole.values[slot.place(item) - slot.offset]);
  for (std::size_t a = 0; a < slot.attributes.size(); ++a) {
    const Column& own = objects.columns.at(attribute_name(slot.name, slot.attributes[a]));
    if (own.width != 1 || own.offsets != particles.offsets) {
      throw InputError("the attribute '{}' needs one number for each of '{}'", slot.attributes[a],
                       slot.name);
    }
    for (std::size_t item = 0; item < own.items(); ++item)
      whole.values[slot.attribute_place(item, a) - slot.offset] = own.values[item];
  }
  return whole;
}

}  // namespace

FourVector sum_at(const Indices& offsets, const double* row) {
  FourVector total;
  for (const auto offset : offsets) {
    const auto p = FourVector::load(row + offset);
    if (p.is_absent()) return {};
    total += p;
  }
  return total;
}

FourVector total_at(const Indices& offsets, const double* row) {
  FourVector total;
  for (const auto offset : offsets) total += FourVector::load(row + offset);
  return total;
}

Indices Slot::places() const {
  Indices all(size);
  for (std::size_t i = 0; i < size; ++i) all[i] = place(i);
  return all;
}

void Slot::put(std::span<const double> values, double* row) const {
  if (kind != Kind::collection) {
    if (values.size() != width()) {
      throw InputError(
          "'{}' has {} values in one event where {} are expected; from a list of varying length, "
          "take items as in [0], or a sum() or count()",
          name, values.size(), width());
    }
    std::ranges::copy(values, row + offset);
    if (is_transverse && particle(row).is_finite() && !particle(row).is_absent())
      FourVector::transverse(values[1], values[2]).store(row + offset);
    return;
  }
  std::fill_n(row + offset, width(), 0.0);
  std::size_t count = 0;
  for (; values.size() >= stride(); values = values.subspan(stride())) {
    if (FourVector::load(values.data()).is_absent()) continue;
    if (count < size) {
      std::copy_n(values.data(), stride(), row + place(count));
    } else {
      replace_softest(values.first(stride()), {row + offset, size * stride()});
    }
    ++count;
  }
  row[count_place()] = static_cast<double>(count);
}

void Slot::sort_by_pt(double* row) const {
  for (std::size_t i = 1; i < objects_in(row); ++i) {
    for (std::size_t j = i; j > 0 && particle(row, j).pt() > particle(row, j - 1).pt(); --j) {
      std::swap_ranges(row + place(j - 1), row + place(j), row + place(j));
    }
  }
}

EventSchema EventSchema::fitting(const Analysis& analysis, std::span<const ObjectSpec> specs,
                                 const Batch& objects) {
  EventSchema schema;
  const ObjectBinder binder(analysis, specs);
  for (const auto& spec : specs) {
    const auto& column = objects.columns.at(spec.name);
    std::vector<std::string> attributes;
    std::ranges::transform(spec.attributes, std::back_inserter(attributes), &NamedExpression::name);
    if (column.width != 4) {
      schema.add(spec.name,
                 column.is_list() || column.width > 1 ? Slot::Kind::numbers : Slot::Kind::number,
                 column.event(0).size());
    } else if (!column.is_list()) {
      schema.add(spec.name, Slot::Kind::particle, 1, std::move(attributes),
                 is_missing_pt(binder.sources()[schema.slots_.size()]));
    } else {
      std::size_t most = 1;
      for (std::size_t event = 0; event < objects.events; ++event) {
        std::size_t present = 0;
        for (std::size_t item = column.first(event); item < column.first(event + 1); ++item) {
          present += FourVector::load(&column.values[4 * item]).is_absent() ? 0 : 1;
        }
        most = std::max(most, present);
      }
      schema.add(spec.name, Slot::Kind::collection, std::min(most, max_objects),
                 std::move(attributes));
    }
  }
  return schema;
}

void EventSchema::add(std::string name, Slot::Kind kind, std::size_t size,
                      std::vector<std::string> attributes, bool is_transverse) {
  const Slot& slot = slots_.emplace_back(std::move(name), kind, size, width_, std::move(attributes),
                                         is_transverse);
  width_ += slot.width();
  const bool single = kind == Slot::Kind::particle || kind == Slot::Kind::number;
  if (size == 0 || (single && size != 1) || width_ > max_numbers) {
    throw InputError(
        "'{}' has {} values in an event; it needs at least one, and [truth] or [reco] may have {} "
        "in all",
        slot.name, size, max_numbers);
  }
}

const Slot* EventSchema::find(std::string_view name) const {
  const auto found = std::ranges::find(slots_, name, &Slot::name);
  return found != slots_.end() ? &*found : nullptr;
}

const Slot& EventSchema::slot(std::string_view name) const {
  if (const auto* found = find(name)) return *found;
  std::vector<std::string> names;
  names.reserve(slots_.size());
  for (const auto& known : slots_) names.push_back(known.name);
  throw InputError("the model has no object '{}' at this level; {}", name, suggest(name, names));
}

Indices EventSchema::number_places() const {
  Indices places;
  for (const auto& slot : slots_) {
    if (!slot.has_particles()) std::ranges::copy(slot.places(), std::back_inserter(places));
  }
  return places;
}

const Slot& EventSchema::slot_at(std::size_t place) const {
  return *std::ranges::find_if(slots_,
                               [&](const Slot& own) { return place < own.offset + own.width(); });
}

std::string EventSchema::name_at(std::size_t place) const {
  const Slot& slot = slot_at(place);
  return slot.kind == Slot::Kind::numbers ? formatted("{}[{}]", slot.name, place - slot.offset)
                                          : slot.name;
}

std::vector<double> EventSchema::pack(const Batch& objects) const {
  std::vector<double> rows(objects.events * width_);
  for (const auto& slot : slots_) {
    const auto& column = objects.columns.at(slot.name);
    if (slot.has_particles() != (column.width == 4)) {
      throw InputError("'{}' must be {}, as it was in the training", slot.name,
                       slot.has_particles() ? "four-vectors" : "plain numbers");
    }
    const auto whole = slot.attributes.empty() ? Column() : with_attributes(slot, objects);
    for (std::size_t event = 0; event < objects.events; ++event) {
      slot.put((slot.attributes.empty() ? column : whole).event(event), &rows[event * width_]);
    }
  }
  return rows;
}

Batch EventSchema::unpack(std::span<const double> rows) const {
  Batch objects{.events = width_ > 0 ? rows.size() / width_ : 0};
  for (const auto& slot : slots_) {
    const auto add_column = [&](const std::string& name, std::size_t first, std::size_t width) {
      Column& column = objects.columns[name] = {.width = width};
      if (slot.kind == Slot::Kind::collection || slot.kind == Slot::Kind::numbers)
        column.offsets = {0};
      column.values.reserve(objects.events * slot.size * width);
      for (std::size_t event = 0; event < objects.events; ++event) {
        const double* row = &rows[event * width_];
        const auto items = slot.kind == Slot::Kind::collection ? slot.objects_in(row) : slot.size;
        for (std::size_t i = 0; i < items; ++i) {
          const double* own = row + first + i * slot.stride();
          column.values.insert(column.values.end(), own, own + width);
        }
        if (column.is_list()) column.offsets.push_back(column.items());
      }
    };
    add_column(slot.name, slot.offset, slot.has_particles() ? 4 : 1);
    for (std::size_t a = 0; a < slot.attributes.size(); ++a)
      add_column(attribute_name(slot.name, slot.attributes[a]), slot.attribute_place(0, a), 1);
  }
  return objects;
}

std::uint8_t EventSchema::flags(const double* row) const {
  if (!std::all_of(row, row + width_, [](double value) { return std::isfinite(value); })) {
    return flag::invalid;
  }
  std::uint8_t flags = 0;
  for (const auto& slot : slots_) {
    if (slot.kind == Slot::Kind::particle && slot.particle(row).is_absent()) {
      return flag::unselected;
    }
    if (slot.kind == Slot::Kind::collection &&
        row[slot.count_place()] > static_cast<double>(slot.size)) {
      flags = flag::outside;
    }
  }
  return flags;
}

Json EventSchema::store() const {
  Json all = Json::array();
  for (const auto& slot : slots_) {
    all.push_back({{"name", slot.name}, {"type", spelling(slot.kind)}, {"size", slot.size}});
    if (!slot.attributes.empty()) all.back()["attributes"] = slot.attributes;
    if (slot.is_transverse) all.back()["transverse"] = true;
  }
  return all;
}

EventSchema EventSchema::restore(const Setting& json) {
  EventSchema schema;
  for (const auto& slot : json.list()) {
    const auto attributes = slot.find("attributes"), transverse = slot.find("transverse");
    schema.add(slot["name"].text(), slot["type"].choice<Slot::Kind>(),
               slot["size"].count(1, max_numbers),
               attributes ? attributes->texts() : std::vector<std::string>(),
               transverse && transverse->flag());
    const Slot& own = schema.slots_.back();
    require_sound(
        (!attributes || own.has_particles()) && (!transverse || own.kind == Slot::Kind::particle),
        slot.path());
  }
  return schema;
}

}  // namespace unsmear

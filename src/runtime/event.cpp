#include "unsmear/runtime/event.hpp"

#include <algorithm>

#include "unsmear/base/errors.hpp"
#include "unsmear/spec/card_sides.hpp"

namespace unsmear {

Event::Event(std::shared_ptr<const Side> side) : side_(std::move(side)), row_(side_->width()) {
  for (const auto& own : side_->slots()) {
    if (own.has_particles() || own.name == no_condition) continue;
    std::fill_n(&row_[own.offset], own.size, std::nan(""));
  }
}

Event::Event(std::shared_ptr<const Side> side, std::span<const double> row)
    : side_(std::move(side)), row_(row.begin(), row.end()) {
  if (row.size() != side_->width()) {
    throw InputError("a row has {} values, but needs {}", row.size(), side_->width());
  }
}

std::span<const double> Event::row_for(const Side& side) const {
  if (&side != side_.get() && !std::ranges::equal(side.slots(), side_->slots())) {
    throw InputError("the event has other objects than the model takes in its place");
  }
  return row_;
}

const Slot& Event::slot(std::string_view name, bool particles) const {
  const Slot& found = side_->slot(name);
  if (found.has_particles() != particles) {
    throw InputError(
        "'{}' holds {}", name,
        particles ? "plain numbers, not four-vectors" : "four-vectors, not plain numbers");
  }
  return found;
}

Event& Event::set(std::string_view name, const FourVector& particle) {
  return set(name, std::span(&particle, 1));
}

Event& Event::set(std::string_view name, std::span<const FourVector> collection) {
  std::vector<double> values(4 * collection.size());
  for (std::size_t i = 0; i < collection.size(); ++i) collection[i].store(&values[4 * i]);
  Side::put(slot(name, true), values, row_.data());
  return *this;
}

Event& Event::set(std::string_view name, double number) {
  return set(name, std::span<const double>(&number, 1));
}

Event& Event::set(std::string_view name, std::span<const double> numbers) {
  Side::put(slot(name, false), numbers, row_.data());
  return *this;
}

FourVector Event::particle(std::string_view name) const {
  const Slot& own = slot(name, true);
  if (own.kind != Slot::Kind::particle) {
    throw InputError("'{}' is a collection, not one particle", name);
  }
  return FourVector::load(&row_[own.offset]);
}

std::span<const double> Event::numbers(std::string_view name) const {
  const Slot& own = slot(name, false);
  return row().subspan(own.offset, own.size);
}

}  // namespace unsmear

#include "unsmear/runtime/event.hpp"

#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/event/schema.hpp"

namespace unsmear {

Event::Event(std::shared_ptr<const EventSchema> schema)
    : schema_(std::move(schema)), row_(schema_->width()) {
  for (const auto& own : schema_->slots()) {
    if (own.has_particles()) continue;
    std::fill_n(&row_[own.offset], own.size, std::nan(""));
  }
}

Event::Event(std::shared_ptr<const EventSchema> schema, std::span<const double> row)
    : schema_(std::move(schema)), row_(row.begin(), row.end()) {
  if (row.size() != schema_->width()) {
    throw InputError("a row has {} values, but needs {}", row.size(), schema_->width());
  }
}

std::span<const double> Event::row_for(const EventSchema& schema) const {
  if (&schema != schema_.get() && schema != *schema_) {
    throw InputError("the event has other objects than the model takes in its place");
  }
  return row_;
}

const Slot& Event::slot(std::string_view name, bool particles) const {
  const Slot& found = schema_->slot(name);
  if (found.has_particles() != particles) {
    throw InputError(
        "'{}' holds {}", name,
        particles ? "plain numbers, not four-vectors" : "four-vectors, not plain numbers");
  }
  return found;
}

Event& Event::set(std::string_view name, const FourVector& particle,
                  const std::vector<Attribute>& attributes) {
  return set(name, std::span(&particle, 1), attributes);
}

Event& Event::set(std::string_view name, std::span<const FourVector> collection,
                  const std::vector<Attribute>& attributes) {
  const Slot& own = slot(name, true);
  if (!std::ranges::is_permutation(
          attributes, own.attributes, {}, &Attribute::name,
          [](const std::string& text) { return std::string_view(text); })) {
    throw InputError(
        "'{}' must be set with {}", name,
        own.attributes.empty() ? "no attributes" : "the attributes " + join(own.attributes));
  }
  std::vector<double> values(own.stride() * collection.size());
  for (std::size_t i = 0; i < collection.size(); ++i)
    collection[i].store(&values[own.stride() * i]);
  for (const auto& attribute : attributes) {
    if (attribute.values.size() != collection.size()) {
      throw InputError("'{}' has {} particles, but {} values of '{}'", name, collection.size(),
                       attribute.values.size(), attribute.name);
    }
    const std::size_t a =
        std::ranges::find(own.attributes, attribute.name) - own.attributes.begin();
    for (std::size_t i = 0; i < collection.size(); ++i)
      values[own.attribute_place(i, a) - own.offset] = attribute.values[i];
  }
  own.put(values, row_.data());
  return *this;
}

Event& Event::set(std::string_view name, double number) {
  return set(name, std::span<const double>(&number, 1));
}

Event& Event::set(std::string_view name, std::span<const double> numbers) {
  slot(name, false).put(numbers, row_.data());
  return *this;
}

FourVector Event::particle(std::string_view name) const {
  const Slot& own = slot(name, true);
  if (own.kind != Slot::Kind::particle) {
    throw InputError("'{}' is a collection, not one particle", name);
  }
  return own.particle(row_.data());
}

std::span<const double> Event::numbers(std::string_view name) const {
  const Slot& own = slot(name, false);
  return row().subspan(own.offset, own.size);
}

}  // namespace unsmear

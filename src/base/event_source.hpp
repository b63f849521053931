#pragma once

#include <memory>
#include <ranges>
#include <string>
#include <vector>

namespace unsmear {

class EventArrays;

/// Where a job reads events: a file, or arrays in memory.
struct EventSource {
  /// Takes FILE, FILE:TREE or a glob, or else what to call the `arrays`.
  EventSource(std::string name = {}, std::shared_ptr<const EventArrays> arrays = nullptr)
      : name(std::move(name)), arrays(std::move(arrays)) {}
  EventSource(const char* name) : name(name) {}

  bool operator==(const EventSource&) const = default;

  std::string name;                           ///< What messages, cards and provenances say.
  std::shared_ptr<const EventArrays> arrays;  ///< Null for a file.
};

/// Sources that act as one sample.
struct EventSources : std::vector<EventSource> {
  using vector::vector;
  /// Takes the names of files.
  template <std::ranges::range Names>
    requires std::same_as<std::ranges::range_value_t<Names>, std::string>
  EventSources(const Names& names) : vector(names.begin(), names.end()) {}

  /// Returns each source's name.
  [[nodiscard]] std::vector<std::string> names() const {
    const auto all = std::views::transform(*this, &EventSource::name);
    return {all.begin(), all.end()};
  }
};

}  // namespace unsmear

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/expr/column.hpp"

// What the functions of the expression language take and give. A padded array must give what the
// list of its particles would. Its padding is marked and not removed, because arrays of plain
// numbers, such as b-tags, lie beside it place by place.

namespace unsmear {

/// What stands at one place of a list.
enum class ListPlace : std::uint8_t {
  plain,    ///< An item that says nothing about padding.
  filled,   ///< A particle, or what is computed from it.
  missing,  ///< A missing particle that merge() was given. It always counts, as in a jagged list.
  vacant,   ///< No particle. It counts from the front, where a place may mean "the second lepton".
  padding,  ///< No particle, and it never counts, as between two merged arrays.
  dropped,  ///< Taken out by finite(). It never counts, and is not in the result.
};

/// Returns the place of a result that is computed from two. It is empty only where both particles
/// are, so a jet without a partner gives a missing value, which no reduction passes over.
ListPlace common_place(ListPlace a, ListPlace b);

struct Value : Column {
  std::vector<ListPlace> places;  ///< One for each item of a list, or none if all are plain.
  bool is_condition = false;
  /// Its padding has changed which items it holds or their order, so a plain array that went
  /// through the same steps no longer matches it.
  bool is_shifted = false;
  /// A number for each item, which goes wherever the item goes.
  std::optional<std::vector<double>> attribute;

  [[nodiscard]] ListPlace place(std::size_t item) const {
    return places.empty() ? ListPlace::plain : places[item];
  }
  /// Returns whether there is an item, which reductions take.
  [[nodiscard]] bool holds(std::size_t item) const { return place(item) <= ListPlace::filled; }
  [[nodiscard]] bool counts_from_front(std::size_t item) const {
    return place(item) <= ListPlace::vacant;
  }
  [[nodiscard]] bool counts_from_end(std::size_t item) const {
    return place(item) <= ListPlace::missing;
  }
  [[nodiscard]] bool is_absent_particle(std::size_t item) const;

  /// In a list of particles, marks each place as filled or vacant by the numbers that it holds.
  void find_padding();
  /// Returns a value without items, which can take this one's. It has these `offsets`.
  [[nodiscard]] Value emptied(std::vector<std::size_t> new_offsets) const;
  /// Appends an item of a value of the same width. Its place is for the caller to add.
  void add_item(const Value& from, std::size_t item);
  /// Returns the lists without the items whose place is `least` or a later one of `ListPlace`.
  [[nodiscard]] Value without(ListPlace least) const;
};

/// The arguments of a function that takes lists side by side, with the same offsets in all lists.
/// They match place by place where they can, and otherwise without their padding.
class ParallelLists {
 public:
  /// The arguments must outlive this. Throws InputError for lists that do not match.
  explicit ParallelLists(std::span<const Value> arguments);

  [[nodiscard]] std::span<const Value> all() const {
    return compacted_.empty() ? given_ : compacted_;
  }
  const Value& operator[](std::size_t i) const { return all()[i]; }

  /// Returns zeros in the form of the lists, with their common places and any attribute.
  [[nodiscard]] Value blank(std::size_t width) const;

 private:
  std::span<const Value> given_;
  std::vector<Value> compacted_;
};

}  // namespace unsmear

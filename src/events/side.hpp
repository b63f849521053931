#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/events/column.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// The bits of an event's flags.
namespace flag {
/// It holds NaN or infinity, or the model has no physical solution for it. Its samples are NaN.
inline constexpr std::uint8_t invalid = 1;
/// It lacks a particle or fails a cut. Its samples are NaN.
inline constexpr std::uint8_t unselected = 2;
/// It lies far outside the training sample. It has samples, but they are an extrapolation.
inline constexpr std::uint8_t outside = 4;
/// A collection has more members than the model takes. The samples are those for its hardest ones.
inline constexpr std::uint8_t crowded = 8;

inline constexpr std::uint8_t unusable = invalid | unselected;
}  // namespace flag

/// The place of one of the card's objects in a row.
struct Slot {
  enum class Kind {
    particle,    ///< E, px, py, pz [GeV].
    collection,  ///< `size` particles, padded with zeros, then the number that the event has.
    number,
    numbers,  ///< A list of `size` numbers.
  };

  std::string name;
  Kind kind = Kind::particle;
  std::size_t size = 1;
  std::size_t offset = 0;

  bool operator==(const Slot&) const = default;

  [[nodiscard]] bool has_particles() const {
    return kind == Kind::particle || kind == Kind::collection;
  }
  [[nodiscard]] std::size_t width() const {
    return has_particles() ? 4 * size + (kind == Kind::collection ? 1 : 0) : size;
  }
  /// How many members of a collection the row holds.
  [[nodiscard]] std::size_t members(const double* row) const {
    const double count = row[offset + 4 * size];
    return count > 0 ? static_cast<std::size_t>(std::min(count, static_cast<double>(size))) : 0;
  }
};

/// The truth or the reco side of an event as one row of numbers, in the card's order.
class Side {
 public:
  static constexpr std::size_t most_members =
      12;  ///< Of a longer collection, the hardest are read.
  static constexpr std::size_t most_numbers = 1024;

  /// The side that holds these events' objects.
  static Side fitting(std::span<const ObjectSpec> specs, const Batch& objects);

  void add(std::string name, Slot::Kind kind, std::size_t size);

  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] const Slot* find(std::string_view name) const;
  /// Throws InputError for an unknown name.
  [[nodiscard]] const Slot& slot(std::string_view name) const;

  /// The slot that holds this place of a row.
  [[nodiscard]] const Slot& slot_at(std::size_t place) const;
  /// The places in a row of the plain numbers, and the name of one of them, such as "x" or "x[2]".
  [[nodiscard]] std::vector<std::size_t> number_places() const;
  [[nodiscard]] std::string name_at(std::size_t place) const;

  /// Throws InputError where an object is of another kind or length than its slot.
  [[nodiscard]] std::vector<double> pack(const Batch& objects) const;
  [[nodiscard]] Batch unpack(std::span<const double> rows) const;

  /// Writes one object. Absent members of a collection are passed over. Of more than there is room
  /// for, the hardest are kept, in their order.
  static void put(const Slot& slot, std::span<const double> values, double* row);

  /// What can be told from the row alone. Too many members count as `outside`.
  [[nodiscard]] std::uint8_t flags(const double* row) const;

 private:
  std::vector<Slot> slots_;
  std::size_t width_ = 0;
};

}  // namespace unsmear

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/base/flags.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/json_fwd.hpp"
#include "unsmear/expr/column.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

class Setting;

using Indices = std::vector<std::size_t>;
using Interval = std::array<double, 2>;

inline constexpr Interval whole_line{-std::numeric_limits<double>::infinity(),
                                     std::numeric_limits<double>::infinity()};

/// Returns the sum of the four-vectors at these offsets of a row. It is absent if any of them is.
FourVector sum_at(const Indices& offsets, const double* row);

/// Returns the plain sum, to which a particle of zeros adds nothing.
FourVector total_at(const Indices& offsets, const double* row);

/// One of the card's objects, and its place in a row. A particle is E, px, py, pz [GeV] and then
/// its attributes. Only this type knows that layout.
struct Slot {
  enum class Kind {
    particle,
    /// `size` particles and then the number that the event has, which masks the others. Those are
    /// 0.
    collection,
    number,
    numbers,  ///< A list of `size` numbers.
  };

  std::string name;
  Kind kind = Kind::particle;
  std::size_t size = 1;
  std::size_t offset = 0;
  std::vector<std::string> attributes;  ///< Further numbers of each particle, such as a b-tag.
  /// The particle is a missing pT. Its pz is unknown, and is held as 0.
  bool is_transverse = false;

  bool operator==(const Slot&) const = default;

  [[nodiscard]] bool has_particles() const {
    return kind == Kind::particle || kind == Kind::collection;
  }
  /// Returns the number of values of one particle, or 1 for plain numbers.
  [[nodiscard]] std::size_t stride() const { return has_particles() ? 4 + attributes.size() : 1; }
  [[nodiscard]] std::size_t width() const {
    return size * stride() + (kind == Kind::collection ? 1 : 0);
  }
  /// Returns where the i-th particle or number starts in a row.
  [[nodiscard]] std::size_t place(std::size_t i) const { return offset + i * stride(); }
  [[nodiscard]] Indices places() const;
  [[nodiscard]] std::size_t attribute_place(std::size_t i, std::size_t attribute) const {
    return place(i) + 4 + attribute;
  }
  /// Returns where a collection's count lies. It may be larger than `size`.
  [[nodiscard]] std::size_t count_place() const { return place(size); }

  [[nodiscard]] FourVector particle(const double* row, std::size_t i = 0) const {
    return FourVector::load(row + place(i));
  }
  /// Returns how many particles of a collection the row holds.
  [[nodiscard]] std::size_t objects_in(const double* row) const {
    const double count = row[count_place()];
    return count > 0 ? static_cast<std::size_t>(std::min(count, static_cast<double>(size))) : 0;
  }

  /// Writes the object, from `stride()` values for each item. Absent particles of a collection are
  /// passed over. Of more than there is room for, the hardest are kept, in their order.
  void put(std::span<const double> values, double* row) const;
  /// Sorts a collection's particles, with their attributes, by falling pT.
  void sort_by_pt(double* row) const;
};
constexpr const char* spelled(Slot::Kind) { return "particle collection number numbers"; }

/// The truth or the reco objects of an event as one row of numbers, in the card's order.
class EventSchema {
 public:
  static constexpr std::size_t max_objects = 20;  ///< Longer collections lose their softest.
  static constexpr std::size_t max_numbers = 1024;

  /// Returns the schema that holds these events' objects. The `specs` may use the analysis's
  /// definitions.
  static EventSchema fitting(const Analysis& analysis, std::span<const ObjectSpec> specs,
                             const Batch& objects);

  void add(std::string name, Slot::Kind kind, std::size_t size,
           std::vector<std::string> attributes = {}, bool is_transverse = false);

  bool operator==(const EventSchema&) const = default;

  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] const Slot* find(std::string_view name) const;
  /// Throws InputError for an unknown name.
  [[nodiscard]] const Slot& slot(std::string_view name) const;

  /// Returns the slot that holds this place of a row.
  [[nodiscard]] const Slot& slot_at(std::size_t place) const;
  /// These give the places in a row of the plain numbers, and the name of one of them, such as "x"
  /// or "x[2]".
  [[nodiscard]] Indices number_places() const;
  [[nodiscard]] std::string name_at(std::size_t place) const;

  /// Returns a row for each event. Attributes are the columns "OBJECT.ATTRIBUTE". Throws InputError
  /// where an object is of another kind or length than its slot.
  [[nodiscard]] std::vector<double> pack(const Batch& objects) const;
  [[nodiscard]] Batch unpack(std::span<const double> rows) const;

  [[nodiscard]] Json store() const;
  static EventSchema restore(const Setting& json);

  /// Returns the flags that the row alone decides. A collection that is too long counts as
  /// `outside`.
  [[nodiscard]] std::uint8_t flags(const double* row) const;

 private:
  std::vector<Slot> slots_;
  std::size_t width_ = 0;
};

}  // namespace unsmear

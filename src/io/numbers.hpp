#pragma once

#include <bit>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "unsmear/expr/column.hpp"

namespace unsmear::io {

/// A number's type in a file or in a library's buffer. Booleans are u8.
enum class Number { i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64 };

/// Return the integer type of 1, 2, 4 or 8 bytes, and the real one of 2, 4 or 8.
Number integer_of(std::size_t bytes, bool is_signed);
Number real_of(std::size_t bytes);
std::size_t size_of(Number type);
Storage storage_of(Number type);

inline bool is_real(Storage storage) {
  return storage == Storage::float32 || storage == Storage::float64;
}
inline bool is_unsigned(Storage storage) {
  return storage == Storage::uint64 || storage == Storage::nullable_uint64;
}
inline bool is_nullable(Storage storage) {
  return storage == Storage::nullable_int64 || storage == Storage::nullable_uint64;
}

/// Returns `action(T())` for the C++ type T of the values that `storage` holds, nulls aside.
template <class Action>
auto with_type(Storage storage, const Action& action) {
  if (storage == Storage::float32) return action(float());
  if (storage == Storage::float64) return action(double());
  if (storage == Storage::int32) return action(std::int32_t());
  if (is_unsigned(storage)) return action(std::uint64_t());
  return action(std::int64_t());
}

std::size_t size_of(Storage storage);

/// Returns the type that also holds a missing value.
Storage nullable(Storage storage);

/// Returns the narrowest type for the values of both. No type holds all 64-bit integers together
/// with real numbers, which gives float64, or all of uint64 with negative ones, which gives uint64.
Storage widest(Storage a, Storage b);

/// Nullable types lie in memory as this, which holds every 64-bit integer, and NaN for a null.
using NullableInteger = long double;
static_assert(std::numeric_limits<NullableInteger>::digits >= 64);

/// Returns the value of one of a Column's `integers`.
inline NullableInteger exact_integer(std::int64_t bits, bool is_unsigned) {
  return is_unsigned ? static_cast<NullableInteger>(static_cast<std::uint64_t>(bits)) : bits;
}

std::size_t product(std::span<const std::size_t> shape);

/// Adds `count` numbers that lie side by side, at any alignment.
void append(Column& column, Number type, const void* data, std::size_t count,
            std::endian order = std::endian::native);

/// Adds `count` numbers that lie `stride` bytes apart.
void append_strided(Column& column, Number type, const void* data, std::size_t count,
                    std::size_t stride);

/// Spreads the column's last numbers over the places that are `present`, with nulls between them.
void insert_nulls(Column& column, const std::vector<bool>& present, bool are_integers);

/// Returns a column's numbers as an array of the type `info.storage`. Throws InputError where an
/// integer type cannot hold one of them exactly.
std::vector<std::byte> stored(const Column& column, const ColumnInfo& info);

/// Returns the doubles for the `stored` numbers of a nullable column, for a format that has no
/// nulls. Throws InputError where that would round one.
std::vector<std::byte> nulls_as_nans(std::span<const std::byte> bytes, const ColumnInfo& info);

}  // namespace unsmear::io

#include "unsmear/io/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "unsmear/base/errors.hpp"

namespace unsmear::io {
namespace {

/// The C++ type of each `Number`, in their order.
using NumberTypes = std::tuple<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                               std::uint32_t, std::int64_t, std::uint64_t, _Float16, float, double>;

/// Calls the template `action` with the C++ type that `type` names.
template <std::size_t index = 0, class Action>
void with_type(Number type, const Action& action) {
  if (static_cast<std::size_t>(type) == index) {
    action.template operator()<std::tuple_element_t<index, NumberTypes>>();
  } else if constexpr (index + 1 < std::tuple_size_v<NumberTypes>) {
    with_type<index + 1>(type, action);
  }
}

template <class T, bool swapped>
T load(const std::byte* data) {
  using Bits = std::conditional_t<
      sizeof(T) == 8, std::uint64_t,
      std::conditional_t<sizeof(T) == 4, std::uint32_t,
                         std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>>;
  Bits bits = 0;
  std::memcpy(&bits, data, sizeof bits);
  return std::bit_cast<T>(swapped ? std::byteswap(bits) : bits);
}

template <class T, bool swapped, class To>
void extend(std::vector<To>& list, const std::byte* data, std::size_t count, std::size_t stride) {
  // A plain array needs no pass that fills in zeros.
  if (!swapped && stride == sizeof(T) && reinterpret_cast<std::uintptr_t>(data) % alignof(T) == 0) {
    const auto* numbers = reinterpret_cast<const T*>(data);
    list.insert(list.end(), numbers, numbers + count);
    return;
  }
  list.resize(list.size() + count);
  To* const to = list.data() + list.size() - count;
  for (std::size_t i = 0; i < count; ++i) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): these bytes are numbers, not characters.
    to[i] = static_cast<To>(load<T, swapped>(data + i * stride));
  }
}

template <class T, bool swapped>
void extend(Column& column, const void* data, std::size_t count, std::size_t stride) {
  const auto* bytes = static_cast<const std::byte*>(data);
  extend<T, swapped>(column.values, bytes, count, stride);
  if constexpr (std::is_integral_v<T>) extend<T, swapped>(column.integers, bytes, count, stride);
}

template <class T>
T exactly(const Column& column, std::size_t i, const ColumnInfo& info) {
  const double value = column.values[i];
  if (column.integers.empty()) {
    const double beyond = std::ldexp(1.0, std::numeric_limits<T>::digits);
    if (value == std::trunc(value) && value >= std::numeric_limits<T>::min() && value < beyond) {
      return static_cast<T>(value);
    }
  } else if (value < 0 ? std::in_range<T>(column.integers[i])
                       : !std::isnan(value) &&
                             std::in_range<T>(static_cast<std::uint64_t>(column.integers[i]))) {
    return static_cast<T>(column.integers[i]);
  }
  throw InputError("column '{}' is stored as {}-bit integers, which cannot hold its value {}",
                   info.name, 8 * sizeof(T), value);
}

/// Returns the column's numbers, which T must hold, as an array of `Stored`.
template <class T, class Stored = T>
std::vector<std::byte> stored_as(const Column& column, const ColumnInfo& info) {
  std::vector<std::byte> bytes(column.values.size() * sizeof(Stored));
  auto* const to = reinterpret_cast<Stored*>(bytes.data());
  for (std::size_t i = 0; i < column.values.size(); ++i) {
    if constexpr (std::is_floating_point_v<T>) {
      to[i] = static_cast<T>(column.values[i]);
    } else if (std::is_same_v<Stored, NullableInteger> && std::isnan(column.values[i])) {
      to[i] = std::numeric_limits<Stored>::quiet_NaN();
    } else {
      to[i] = static_cast<Stored>(exactly<T>(column, i, info));
    }
  }
  return bytes;
}

template <class T>
void spread(std::vector<T>& list, const std::vector<bool>& present, T null) {
  std::size_t from = list.size();
  list.resize(list.size() + std::ranges::count(present, false));
  std::size_t to = list.size();
  for (std::size_t i = present.size(); i-- > 0;) list[--to] = present[i] ? list[--from] : null;
}

}  // namespace

Number integer_of(std::size_t bytes, bool is_signed) {
  return static_cast<Number>(2 * std::countr_zero(bytes) + (is_signed ? 0 : 1));
}

Number real_of(std::size_t bytes) {
  return bytes == 2 ? Number::f16 : bytes == 4 ? Number::f32 : Number::f64;
}

std::size_t size_of(Number type) {
  std::size_t size = 0;
  with_type(type, [&]<class T>() { size = sizeof(T); });
  return size;
}

Storage storage_of(Number type) {
  if (type == Number::f64) return Storage::float64;
  if (type == Number::f16 || type == Number::f32) return Storage::float32;
  if (type == Number::u64) return Storage::uint64;
  return type == Number::u32 || type == Number::i64 ? Storage::int64 : Storage::int32;
}

std::size_t size_of(Storage storage) {
  if (is_nullable(storage)) return sizeof(NullableInteger);
  return storage == Storage::float32 || storage == Storage::int32 ? 4 : 8;
}

Storage nullable(Storage storage) {
  if (is_real(storage)) return storage;
  return is_unsigned(storage) ? Storage::nullable_uint64 : Storage::nullable_int64;
}

Storage widest(Storage a, Storage b) {
  if (a == b) return a;
  if (is_real(a) || is_real(b)) return Storage::float64;
  const auto whole = is_unsigned(a) || is_unsigned(b) ? Storage::uint64 : Storage::int64;
  return is_nullable(a) || is_nullable(b) ? nullable(whole) : whole;
}

std::size_t product(std::span<const std::size_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

void append(Column& column, Number type, const void* data, std::size_t count, std::endian order) {
  with_type(type, [&]<class T>() {
    if (order == std::endian::native) {
      extend<T, false>(column, data, count, sizeof(T));
    } else {
      extend<T, true>(column, data, count, sizeof(T));
    }
  });
}

void append_strided(Column& column, Number type, const void* data, std::size_t count,
                    std::size_t stride) {
  with_type(type, [&]<class T>() { extend<T, false>(column, data, count, stride); });
}

void insert_nulls(Column& column, const std::vector<bool>& present, bool are_integers) {
  spread(column.values, present, std::numeric_limits<double>::quiet_NaN());
  if (are_integers) spread(column.integers, present, std::int64_t{0});
}

std::vector<std::byte> stored(const Column& column, const ColumnInfo& info) {
  return with_type(info.storage, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      if (is_nullable(info.storage)) return stored_as<T, NullableInteger>(column, info);
    }
    return stored_as<T>(column, info);
  });
}

std::vector<std::byte> nulls_as_nans(std::span<const std::byte> bytes, const ColumnInfo& info) {
  const std::span exact(reinterpret_cast<const NullableInteger*>(bytes.data()),
                        bytes.size() / sizeof(NullableInteger));
  std::vector<std::byte> result(exact.size() * sizeof(double));
  auto* to = reinterpret_cast<double*>(result.data());
  for (const auto value : exact) {
    const auto rounded = static_cast<double>(value);
    *to++ = rounded;
    if (rounded == value || std::isnan(value)) continue;
    throw InputError(
        "column '{}' may hold nulls, so this format would store it as real numbers and round its "
        "value {:.0f}; write .parquet or .csv",
        info.name, value);
  }
  return result;
}

}  // namespace unsmear::io

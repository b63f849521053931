#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "unsmear/base/errors.hpp"

// Values as bytes and back, in this machine's byte order: numbers, enums, strings, vectors, maps,
// optionals, arrays, pairs, tuples, and any struct for which its own namespace has
//
//     auto fields(Replica& replica) { return std::tie(replica.name, replica.counts); }

namespace unsmear {

/// Throws InputError unless what was unpacked `fits` together.
inline void require_intact(bool fits) {
  if (!fits) throw InputError("the stored results are damaged, or of another release");
}

namespace packing {

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <class T>
concept Numbers = std::ranges::contiguous_range<T> && Number<typename T::value_type>;
template <class T>
concept Tuple = requires { std::tuple_size<T>::value; };
template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

template <class T>
void put(std::string& to, const T& value) {
  if constexpr (Number<T>) {
    to.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (Tuple<T>) {
    std::apply([&](const auto&... parts) { (put(to, parts), ...); }, value);
  } else if constexpr (Optional<T>) {
    put(to, value.has_value());
    if (value) put(to, *value);
  } else if constexpr (Numbers<T>) {
    put(to, std::uint64_t{value.size()});
    to.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
  } else if constexpr (std::ranges::range<T>) {
    put(to, std::uint64_t{value.size()});
    for (const auto& item : value) put(to, item);
  } else {
    put(to, fields(const_cast<T&>(value)));
  }
}

inline void get_raw(std::string_view& from, void* to, std::size_t size) {
  require_intact(size <= from.size());
  if (size > 0) std::memcpy(to, from.data(), size);
  from.remove_prefix(size);
}

template <class T>
void get(std::string_view& from, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    char byte = 0;
    get_raw(from, &byte, 1);
    value = byte != 0;
  } else if constexpr (Number<T>) {
    get_raw(from, &value, sizeof value);
  } else if constexpr (Tuple<T>) {
    std::apply([&](auto&... parts) { (packing::get(from, parts), ...); }, value);
  } else if constexpr (Optional<T>) {
    bool is_there = false;
    packing::get(from, is_there);
    value.reset();
    if (is_there) packing::get(from, value.emplace());
  } else if constexpr (std::ranges::range<T>) {
    std::uint64_t size = 0;
    packing::get(from, size);
    require_intact(size <= from.size());
    value.clear();
    if constexpr (Numbers<T>) {
      value.resize(size);
      get_raw(from, value.data(), size * sizeof value[0]);
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (typename T::key_type key; size > 0; --size) {
        packing::get(from, key);
        packing::get(from, value[key]);
      }
    } else {
      for (; size > 0; --size) packing::get(from, value.emplace_back());
    }
  } else {
    auto parts = fields(value);
    packing::get(from, parts);
  }
}

}  // namespace packing

template <class... Values>
std::string pack(const Values&... values) {
  std::string bytes;
  (packing::put(bytes, values), ...);
  return bytes;
}

/// Takes the types that `pack` was given. Throws InputError where the bytes do not hold just those.
template <class... Values>
void unpack(std::string_view bytes, Values&... values) {
  (packing::get(bytes, values), ...);
  require_intact(bytes.empty());
}

}  // namespace unsmear

#pragma once

#include <bit>
#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/events/column.hpp"

namespace unsmear::io {

/// A number's type in a file or in a library's buffer. Booleans are u8.
enum class Number { i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64 };

/// The integer type of 1, 2, 4 or 8 bytes.
Number integer_of(std::size_t bytes, bool is_signed);
std::size_t size_of(Number type);
Storage storage_of(Number type);
std::size_t size_of(Storage storage);

std::size_t product(std::span<const std::size_t> shape);

/// Adds `count` numbers that lie side by side, at any alignment.
void append(Column& column, Number type, const void* data, std::size_t count,
            std::endian order = std::endian::native);

/// Adds `count` numbers that lie `stride` bytes apart.
void append_strided(Column& column, Number type, const void* data, std::size_t count,
                    std::size_t stride);

/// A column's numbers as an array of the type `info.storage`. Throws InputError where an integer
/// type cannot hold one of them exactly.
std::vector<std::byte> stored(const Column& column, const ColumnInfo& info);

}  // namespace unsmear::io

#pragma once

#include <cstdint>

namespace unsmear {

/// The bits of an event's flags.
namespace flag {
/// The event holds NaN or infinity, or the model has no physical solution for it. Its samples are
/// NaN.
inline constexpr std::uint8_t invalid = 1;
/// The event lacks a particle or fails a cut. Its samples are NaN.
inline constexpr std::uint8_t unselected = 2;
/// The event lies far outside the training sample. It has samples, but they are an extrapolation.
inline constexpr std::uint8_t outside = 4;
/// A collection has more objects than the model takes. The samples are those for its hardest ones.
inline constexpr std::uint8_t crowded = 8;

/// Either of the bits that leave an event without samples.
inline constexpr std::uint8_t unusable = invalid | unselected;
}  // namespace flag

}  // namespace unsmear

#pragma once

namespace unsmear {

/// A cubic spline's slope at a knot is at most this many times the mean slope of the bin on either
/// side. Up to 3 a cubic is monotone; the margin keeps it from flattening in the middle of a bin.
inline constexpr float steepest_cubic_knot = 2.5F;

}  // namespace unsmear

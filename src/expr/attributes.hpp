#pragma once

#include <functional>

#include "unsmear/expr/expression.hpp"
#include "unsmear/expr/value.hpp"

// An attribute is written for the list that the file stores, such as Jet_btag for Jet. The object's
// expression may filter, merge and sort that list. So the attribute is attached to the stored
// items, and goes with them through all of those steps.

namespace unsmear {

/// An attribute that every object has: each particle's index in the list that the file stores,
/// counted with any padding. Several lists that are merged count on from each other, in the order
/// in which the object first names them. This is its text, and the function that it is bound to.
inline constexpr const char* stored_index = "(stored index)";

using ValueOf = std::function<Value(const Expression&)>;
/// Gives the value of a call or a comparison from those of its arguments.
using Apply = std::function<Value(const Expression&, std::span<const Value>)>;

/// Returns the attribute of each of the object's particles, and 0 for an absent one. Throws
/// InputError unless it has one number for each stored particle.
Value attribute_values(const Expression& object, const Expression& attribute,
                       const ValueOf& value_of, const Apply& apply);

}  // namespace unsmear

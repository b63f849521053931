#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/events/expression.hpp"
#include "unsmear/events/side.hpp"

namespace unsmear {

/// A column of the output: the values of `parts`, one after the other. Each part is an expression
/// in the truth objects.
struct OutputColumn {
  ColumnInfo info;
  std::vector<std::string> parts;
};

/// Lays out samples under the names and in the form that the training file has. `sources` holds
/// each slot's bound expression, in the file's own unit. An object that was computed or chosen, not
/// just read, keeps the card's name. Places in an array that no object fills hold NaN.
std::vector<OutputColumn> derive_output_columns(
    const Side& truth, std::span<const Expression> sources,
    const std::function<ColumnInfo(const std::string&)>& column);

/// `in_gev` is the output's unit in GeV.
Batch fill_output_columns(std::span<const OutputColumn> columns, const Side& truth,
                          std::span<const double> rows, double in_gev);

}  // namespace unsmear

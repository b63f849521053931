#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/event/schema.hpp"
#include "unsmear/expr/expression.hpp"

namespace unsmear {

/// A column of the output: the values of `parts`, one after the other. Each part is an expression
/// in the sampled objects.
struct OutputColumn {
  ColumnInfo info;
  std::vector<std::string> parts;
};

/// Lays out samples under the names and in the form that the training file has. `sources` holds
/// each slot's bound expression, in the file's own unit. An object that was computed or chosen, not
/// just read, keeps the card's name. Places in an array that no object fills hold NaN.
std::vector<OutputColumn> derive_output_columns(
    const EventSchema& sampled, std::span<const Expression> sources,
    const std::function<ColumnInfo(const std::string&)>& column);

/// Returns the output for rows of sampled objects. `in_gev` is the output's unit in GeV.
Batch fill_output_columns(std::span<const OutputColumn> columns, const EventSchema& sampled,
                          std::span<const double> rows, double in_gev);

Json store_outputs(const std::vector<OutputColumn>& columns);
std::vector<OutputColumn> restore_outputs(const Setting& json);

}  // namespace unsmear

#pragma once

#include <nanobind/nanobind.h>

#include "unsmear/io/memory.hpp"

// NumPy's arrays as columns and back. Neither way copies the numbers.

namespace unsmear::python {

/// `offsets` is None or an int64 array. The column is valid while both objects live.
ArrayColumn array_column(std::string name, nanobind::handle array, nanobind::handle offsets);

/// (columns, provenance). A column is (name, array, offsets or None, role), where the role is 0
/// for an entry for each event, 1 for each sample, and 2 for the values along the samples' axis.
nanobind::tuple python_arrays(OutputArrays output);

}  // namespace unsmear::python

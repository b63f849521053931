#pragma once

#include <hdf5.h>

#include <filesystem>
#include <string>
#include <vector>

// HDF5 reads values that it cannot find as zeros, and reports nothing.

namespace unsmear::io {

/// Throws where some of a dataset's values are lost: a source of a virtual dataset or a file of
/// external storage is missing or too short, or some events were never written. The last is allowed
/// where the writer has chosen a fill value for them.
void require_stored_values(hid_t dataset, const std::string& name);

/// Returns the existing files that hold a dataset or its values.
std::vector<std::filesystem::path> files_holding(hid_t dataset);

}  // namespace unsmear::io

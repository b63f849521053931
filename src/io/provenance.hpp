#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace unsmear {

/// What a `Writer` stored as the provenance of an HDF5, ROOT or Parquet file. Other files have
/// none.
std::map<std::string, std::string> read_provenance(const std::filesystem::path& file);

}  // namespace unsmear

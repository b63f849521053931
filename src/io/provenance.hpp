#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace unsmear {

/// Returns what a `Writer` stored as the provenance of an HDF5, ROOT or Parquet file. Other files
/// have none.
std::map<std::string, std::string> read_provenance(const std::filesystem::path& file);

/// Returns one entry, which is empty where the model or the file lacks it.
inline std::string provenance_of(const std::map<std::string, std::string>& provenance,
                                 const std::string& key) {
  const auto found = provenance.find(key);
  return found != provenance.end() ? found->second : "";
}

/// The entry "flags" of every output that has that column.
inline constexpr const char* flag_meanings =
    "1: invalid, 2: unselected, 4: outside the training range, 8: too many members";

}  // namespace unsmear

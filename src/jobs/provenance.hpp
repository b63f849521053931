#pragma once

#include <map>
#include <string>

namespace unsmear {

/// Empty where the model or the file does not say.
inline std::string provenance_of(const std::map<std::string, std::string>& provenance,
                                 const std::string& key) {
  const auto found = provenance.find(key);
  return found != provenance.end() ? found->second : "";
}

/// The entry "flags" of every output that has that column.
inline constexpr const char* flag_meanings =
    "1: invalid, 2: unselected, 4: outside the training range, 8: too many members";

}  // namespace unsmear

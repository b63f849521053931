#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace unsmear {

struct PluginSource {
  std::string text;  ///< One C++14 file that includes only the standard library.
  std::vector<std::filesystem::path> inputs;
};

/// Turns the folder of MadGraph's `output standalone_cpp` into the source of a plug-in. Throws
/// InputError.
PluginSource madgraph_plugin_source(const std::filesystem::path& folder);

}  // namespace unsmear

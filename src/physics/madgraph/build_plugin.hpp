#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"

namespace unsmear {

struct PluginSource {
  std::string text;  ///< One C++14 file that includes only the standard library.
  std::vector<std::filesystem::path> inputs;
};

/// Turns the folder of MadGraph's `output standalone_cpp` into the source of a plug-in. Throws
/// InputError.
PluginSource madgraph_plugin_source(const std::filesystem::path& folder);

/// Compiles the folder of MadGraph's `output standalone_cpp` into a matrix element plug-in, tries
/// it at one point, and describes it to the monitor. Throws InputError.
void build_plugin(const std::filesystem::path& folder, const std::filesystem::path& library,
                  const Monitor& monitor);

}  // namespace unsmear

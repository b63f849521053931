#pragma once

#include <filesystem>
#include <string_view>

namespace unsmear {

/// Returns a file or folder of the environment that holds unsmear's libraries, their data and the
/// compiler. The build gives `relative` through unsmear_environment_path.
std::filesystem::path in_environment(std::string_view relative);

}  // namespace unsmear

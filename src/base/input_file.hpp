#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace unsmear {

/// Returns the bytes of a file. `role` names it in messages, as in "card". Throws InputError where
/// it is missing, unreadable or larger than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::string_view role,
                      std::uintmax_t limit);

}  // namespace unsmear

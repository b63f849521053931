#include "unsmear/base/input_file.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "unsmear/base/errors.hpp"

namespace unsmear {

std::string read_file(const std::filesystem::path& path, std::string_view role,
                      std::uintmax_t limit) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw InputError("cannot read the {} '{}': {}", role, path.string(), error.message());
  if (size > limit) {
    throw InputError("'{}' has {} bytes, but a {} has at most {}", path.string(), size, role,
                     limit);
  }
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), static_cast<std::streamsize>(size))) {
    throw InputError("cannot read the {} '{}': {}", role, path.string(),
                     std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace unsmear

#include "unsmear/base/plain_path.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace unsmear {

PlainPath::PlainPath(const std::filesystem::path& path)
    : descriptor_(::open(path.c_str(), O_PATH | O_CLOEXEC)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), path.string());
}

PlainPath::~PlainPath() { ::close(descriptor_); }

std::filesystem::path PlainPath::path() const {
  return "/proc/self/fd/" + std::to_string(descriptor_);
}

}  // namespace unsmear

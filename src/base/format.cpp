#include "unsmear/base/format.hpp"

namespace unsmear {

std::string vformatted(std::string_view pattern, std::format_args args) {
  return std::vformat(pattern, args);
}

}  // namespace unsmear

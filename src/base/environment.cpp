#include "unsmear/base/environment.hpp"

namespace unsmear {
namespace {

// The only absolute path in the programs. Installing a conda package overwrites it with a shorter
// one, so it is an array, whose tail the linker shares with no other string, and the volatile
// pointer keeps the compiler from knowing its length.
const char environment_text[] = UNSMEAR_ENVIRONMENT;
const char* const volatile environment = environment_text;

}  // namespace

std::filesystem::path in_environment(std::string_view relative) {
  const char* const folder = environment;
  return (std::filesystem::path(folder) / relative).lexically_normal();
}

}  // namespace unsmear

#include "unsmear/exec/ranks/launch.hpp"

#include <dlfcn.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "unsmear/base/errors.hpp"

namespace unsmear {
namespace {

/// Returns 0 where that variable is not set, or does not begin with a number.
int number_in_environment(const char* name) {
  const char* value = std::getenv(name);
  const std::string_view text = value != nullptr ? value : "0";
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

std::optional<int> launched_rank() {
  if (number_in_environment("OMPI_COMM_WORLD_SIZE") > 1)
    return number_in_environment("OMPI_COMM_WORLD_RANK");
  // MPICH and Intel MPI set both. Slurm's srun, whose tasks may be shards, sets only the first.
  if (number_in_environment("PMI_SIZE") > 1 && number_in_environment("MPI_LOCALNRANKS") > 0) {
    throw InputError("this mpirun is not Open MPI's; use the one in unsmear's environment");
  }
  return std::nullopt;
}

std::unique_ptr<Transport> open_transport() {
  const auto module =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("unsmear-mpi.so");
  // Open MPI's own plug-ins look for its symbols in the global scope.
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = library != nullptr ? dlsym(library, "unsmear_open_transport") : nullptr;
  if (entry == nullptr) throw std::runtime_error(formatted("cannot load MPI: {}", dlerror()));
  return std::unique_ptr<Transport>(reinterpret_cast<decltype(&unsmear_open_transport)>(entry)());
}

}  // namespace unsmear

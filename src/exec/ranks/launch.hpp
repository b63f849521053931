#pragma once

#include <memory>
#include <optional>

#include "unsmear/exec/ranks/transport.hpp"

// These functions find out how this process was started.

namespace unsmear {

/// Returns this process's rank, where Open MPI's mpirun started it as one of several. That needs no
/// MPI. Throws InputError under the mpirun of another MPI, whose processes would all do the same
/// work.
std::optional<int> launched_rank();

/// Loads the module that lies beside the running program, and starts MPI.
std::unique_ptr<Transport> open_transport();

}  // namespace unsmear

#pragma once

#include <filesystem>
#include <optional>

namespace unsmear {

/// Returns the number of cores in the calling thread's affinity mask.
int allowed_cores();

/// Returns the CPU time that the process's control groups grant it, in cores, or nothing where they
/// set no limit. A container or a batch slot with such a quota still sees all of the machine's
/// cores. /proc and the mounted groups are looked for under `root`.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

/// Returns how many threads or worker processes a job uses unless it is told: OMP_NUM_THREADS where
/// that is set, and otherwise `cores`, but no more than the CPU quota rounded up.
int default_threads(int cores = allowed_cores());

}  // namespace unsmear

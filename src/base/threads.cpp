#include "unsmear/base/threads.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

namespace unsmear {
namespace {

bool lists_cpu_controller(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

/// Returns the process's group in the hierarchy of version 2, or in that of version 1's CPU
/// controller.
std::filesystem::path own_cgroup(const std::filesystem::path& root, bool is_version_2) {
  // Each line is "number:controllers:path", and version 2 lists no controllers.
  std::ifstream file(root / "proc/self/cgroup");
  std::string number, controllers, path;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (is_version_2 ? controllers.empty() : lists_cpu_controller(controllers)) return path;
  }
  return {};
}

/// Returns the group's limit in cores. It may run for `quota` microseconds in each `period`.
/// Without a limit, the quota is "max" in version 2 and −1 in version 1.
std::optional<double> quota_of_cgroup(const std::filesystem::path& group, bool is_version_2) {
  double quota = 0, period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) return quota / period;
  return std::nullopt;
}

}  // namespace

int allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

std::optional<double> cpu_quota(const std::filesystem::path& root) {
  std::optional<double> smallest;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // "id parent device mounted-group mount-point ... - type source options", as in proc(5).
    std::istringstream words(line);
    std::string word, mounted_group, mount_point, type, options;
    words >> word >> word >> word >> mounted_group >> mount_point;
    while (words >> word && word != "-") continue;
    words >> type >> word >> options;
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && !(type == "cgroup" && lists_cpu_controller(options))) continue;

    // The quota of every group on the way down to the process's own applies to it.
    auto group = root / std::filesystem::path(mount_point).relative_path();
    const auto apply = [&] {
      const auto quota = quota_of_cgroup(group, is_version_2);
      if (quota && (!smallest || *quota < *smallest)) smallest = quota;
    };
    apply();
    for (const auto& name : own_cgroup(root, is_version_2).lexically_relative(mounted_group)) {
      if (name == "..") break;
      group /= name;
      apply();
    }
  }
  return smallest;
}

int default_threads(int cores) {
  // The variable may be a list, as in "4,2", whose first number is for the outermost loop.
  int asked = 0;
  if (const char* text = std::getenv("OMP_NUM_THREADS")) std::istringstream(text) >> asked;
  if (asked > 0) return asked;
  return static_cast<int>(std::min<double>(cores, std::ceil(cpu_quota().value_or(cores))));
}

}  // namespace unsmear

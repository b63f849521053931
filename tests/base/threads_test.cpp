#include "unsmear/base/threads.hpp"

#include <sched.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "support/scratch.hpp"

namespace unsmear::test {
namespace {

/// The files that Linux shows a process of its control groups, under a folder of their own.
class CpuQuota : public testing::Test {
 protected:
  void put(const std::string& name, const std::string& text) const {
    const auto path = root.path() / name;
    create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  Scratch root;
};

TEST_F(CpuQuota, IsTheSmallestOfAGroupAndItsParents) {
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  put("proc/self/mountinfo",
      "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
      "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  put("proc/self/cgroup", "0::/batch/job:7/task");
  put("sys/fs/cgroup/other/cpu.max", "10000 100000");
  put("sys/fs/cgroup/batch/job:7/task/cpu.max", "max 100000");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  put("sys/fs/cgroup/batch/cpu.max", "800000 100000");
  EXPECT_EQ(cpu_quota(root.path()), 8);
  put("sys/fs/cgroup/batch/job:7/cpu.max", "125000 50000");
  put("sys/fs/cgroup/batch/job:7/task/cpu.max", "400000 100000");
  EXPECT_EQ(cpu_quota(root.path()), 2.5);
}

TEST_F(CpuQuota, IsFoundInAContainerWithGroupsOfVersion1) {
  // The container's own group is mounted as the top of each hierarchy.
  put("proc/self/mountinfo",
      "31 30 0:27 /pod /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
      "32 30 0:28 /pod /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
      "33 30 0:29 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw");
  put("proc/self/cgroup", "3:cpuset:/pod/other\n2:cpu,cpuacct:/pod/job\n0::/");
  for (const std::string group : {"sys/fs/cgroup/cpu,cpuacct", "sys/fs/cgroup/cpu,cpuacct/job"}) {
    put(group + "/cpu.cfs_period_us", "100000");
    put(group + "/cpu.cfs_quota_us", "-1");
  }
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000");
  EXPECT_EQ(cpu_quota(root.path()), 4);
  put("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(cpu_quota(root.path()), 0.5);
}

TEST(DefaultThreads, FollowTheEnvironmentAndElseTheAffinityMask) {
  const char* const before = std::getenv("OMP_NUM_THREADS");
  const std::string kept = before != nullptr ? before : "";
  for (const auto& [text, threads] : {std::pair{"3", 3}, {" 5,2", 5}, {"0", 1}, {"many", 1}}) {
    ::setenv("OMP_NUM_THREADS", text, 1);
    EXPECT_EQ(default_threads(1), threads) << text;
  }
  ::unsetenv("OMP_NUM_THREADS");
  EXPECT_EQ(default_threads(4096), std::ceil(cpu_quota().value_or(4096)));
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(default_threads(), 1);
  }).join();
  if (!kept.empty()) ::setenv("OMP_NUM_THREADS", kept.c_str(), 1);
}

}  // namespace
}  // namespace unsmear::test

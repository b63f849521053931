#include "unsmear/simulate/child_process.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "unsmear/base/format.hpp"

namespace unsmear {

Descriptor file_in_memory() {
  // Older C libraries have no memfd_create.
  constexpr unsigned close_on_exec = 1;
  Descriptor file(static_cast<int>(::syscall(SYS_memfd_create, "unsmear", close_on_exec)));
  if (file.get() < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a file in memory");
  }
  return file;
}

int fork_dependent() {
  const int parent = ::getpid();
  const int child = ::fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  // The parent may have died before the request.
  if (child == 0 && (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent)) ::_exit(1);
  return child;
}

std::string how_it_ended(int status) {
  if (!WIFSIGNALED(status)) return formatted("ended with status {}", WEXITSTATUS(status));
  return formatted("was killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

}  // namespace unsmear

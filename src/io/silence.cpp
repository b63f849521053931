#include "unsmear/io/silence.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

namespace unsmear::io {
namespace {

constexpr std::array streams{STDOUT_FILENO, STDERR_FILENO};
bool is_forgone = false;

void flush() {
  std::fflush(stdout);
  std::fflush(stderr);
}

}  // namespace

void Silence::forgo() { is_forgone = true; }

Silence::Silence() {
  if (is_forgone) return;
  const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (nowhere < 0) return;
  flush();
  for (std::size_t i = 0; i < streams.size(); ++i) {
    saved_[i] = ::fcntl(streams[i], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (saved_[i] >= 0) ::dup2(nowhere, streams[i]);
  }
  ::close(nowhere);
}

Silence::~Silence() {
  flush();
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (saved_[i] < 0) continue;
    ::dup2(saved_[i], streams[i]);
    ::close(saved_[i]);
  }
}

}  // namespace unsmear::io

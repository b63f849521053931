#include "unsmear/simulate/child_process.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

struct Header {
  Message::Kind kind{};
  std::uint64_t size = 0;
  std::array<char, 16> checksum{};

  bool operator==(const Header&) const = default;
};

Header header_of(const Message& message) {
  Header header{message.kind, message.bytes.size()};
  const auto checksum = Fingerprint().add(std::array{message.kind}).add(message.bytes).text();
  std::ranges::copy(checksum, header.checksum.begin());
  return header;
}

bool write_all(int to, const char* bytes, std::size_t size) {
  while (size > 0) {
    // Unlike write, send can report a dead reader without raising SIGPIPE.
    auto written = ::send(to, bytes, size, MSG_NOSIGNAL);
    if (written < 0 && errno == ENOTSOCK) written = ::write(to, bytes, size);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    bytes += written;
    size -= written;
  }
  return true;
}

bool read_all(int from, char* bytes, std::size_t size) {
  while (size > 0) {
    const auto got = ::read(from, bytes, size);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    bytes += got;
    size -= got;
  }
  return true;
}

}  // namespace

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

bool send_message(const Descriptor& to, const Message& message) {
  const Header header = header_of(message);
  return write_all(to.get(), reinterpret_cast<const char*>(&header), sizeof header) &&
         write_all(to.get(), message.bytes.data(), message.bytes.size());
}

std::optional<Message> receive_message(const Descriptor& from) {
  Header header;
  if (!read_all(from.get(), reinterpret_cast<char*>(&header), sizeof header)) return std::nullopt;
  Message message{header.kind};
  // It is read in parts, so that a damaged size claims no memory.
  for (std::size_t done = 0; done < header.size; done = message.bytes.size()) {
    const auto part = std::min<std::size_t>(header.size - done, 1 << 20);
    message.bytes.resize(done + part);
    if (!read_all(from.get(), &message.bytes[done], part)) return std::nullopt;
  }
  if (header_of(message) != header) return std::nullopt;
  return message;
}

}  // namespace unsmear

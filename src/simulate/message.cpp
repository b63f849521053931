#include "unsmear/simulate/message.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "unsmear/base/fingerprint.hpp"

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

#pragma once

#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

// What both the job and its workers use to start a process and to talk to it.

namespace unsmear {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Creates a file without a name, which forked processes share.
Descriptor file_in_memory();

/// Forks a process that is killed when the calling thread ends. Returns 0 in the child.
int fork_dependent();

/// Describes a status from waitpid, as in "was killed by signal 9 (Killed)".
std::string how_it_ended(int status);

/// What the job and its workers tell each other.
struct Message {
  enum class Kind : std::uint64_t {
    card,         ///< To the workers, first: the simulation's text.
    start,        ///< To the workers: a ChunkRequest.
    wait,         ///< To the workers: answer when any chunk ends.
    chunk,        ///< A SimulatedChunk.
    input_error,  ///< Its message.
    failure,      ///< Its message.
  };

  Kind kind;
  std::string bytes;
};

/// Writes to a socket or a file. On failure it returns false, with the cause in errno.
[[nodiscard]] bool send_message(const Descriptor& to, const Message& message);

/// Returns nothing at the end, or where the message is cut short or fails its checksum.
std::optional<Message> receive_message(const Descriptor& from);

}  // namespace unsmear

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "unsmear/simulate/child_process.hpp"

namespace unsmear {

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

struct ChunkRequest {
  std::uint64_t seed = 0;
  std::uint64_t index = 0;
  std::uint64_t events = 0;    ///< Less than a whole chunk only at the end of an LHE file.
  std::uint64_t max_rows = 0;  ///< No more can be of use, so the worker may stop there.
};

/// Writes to a socket or a file. On failure it returns false, with the cause in errno.
[[nodiscard]] bool send_message(const Descriptor& to, const Message& message);

/// Returns nothing at the end, or where the message is cut short or fails its checksum.
std::optional<Message> receive_message(const Descriptor& from);

}  // namespace unsmear

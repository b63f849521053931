#pragma once

#include <optional>
#include <string>
#include <vector>

namespace unsmear {

/// The MPI operations that the ranks need. An error within MPI ends all ranks.
class Transport {
 public:
  enum class Tag { start, work_unit, farewell, stop };
  static constexpr int any_rank = -1;

  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  // Every rank must call these, in the same order.

  /// Returns rank 0's `bytes`.
  virtual std::string broadcast(std::string bytes) = 0;
  /// Adds up the counts of all ranks, or with `on_machine` of those on this machine.
  virtual std::vector<int> sum(std::vector<int> counts, bool on_machine) = 0;
  /// Ends the use of MPI.
  virtual void leave() = 0;

  // These never wait, since MPI would keep a core busy meanwhile.

  virtual void send(int to, Tag tag, std::string bytes) = 0;
  /// Returns whether all that was sent has been received.
  virtual bool is_delivered() = 0;
  virtual std::optional<std::string> receive(int from, Tag tag) = 0;
};

}  // namespace unsmear

/// The module's entry. It starts MPI, and the caller owns the result.
extern "C" unsmear::Transport* unsmear_open_transport();

#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/exec/ranks/transport.hpp"

namespace unsmear {

/// Returns this process's rank, where Open MPI's mpirun started it as one of several. That needs no
/// MPI. Throws InputError under the mpirun of another MPI, whose processes would all do the same
/// work.
std::optional<int> launched_rank();

/// Loads the module that lies beside the running program, and starts MPI.
std::unique_ptr<Transport> open_transport();

/// The processes of one mpirun. Rank 0 starts the others, takes their results, and alone writes and
/// prints. The others hand it their errors too, so that an error which all of them meet is told
/// once. Where rank 0 fails it just exits, and mpirun ends the rest.
class Ranks {
 public:
  /// Every rank must construct one. `command` is its command line.
  Ranks(std::unique_ptr<Transport> transport, const std::string& command);

  [[nodiscard]] std::size_t rank() const { return transport_->rank(); }
  [[nodiscard]] std::size_t size() const { return transport_->size(); }
  [[nodiscard]] bool have_one_command() const { return have_one_command_; }
  /// Returns this rank's share of the cores that it may use. Other ranks may use the same ones.
  [[nodiscard]] int cores() const { return cores_; }

  /// Returns on rank 0 whether another has failed or was interrupted, and on the others whether
  /// they have been dismissed.
  bool must_stop();

  // Only rank 0 calls these. `start` and `take` throw Cancelled where it must stop.

  void start(const std::string& orders, const Monitor& monitor);
  /// Returns the next result of that rank, or nothing where it has ended without one.
  std::optional<std::string> take(std::size_t rank, const Monitor& monitor);
  /// Throws what another rank has thrown, if one has, with that rank and its machine named.
  void rethrow_failure();
  /// Stops the others, and ends the use of MPI. Rank 0 is on its own from then on.
  void dismiss();

  // Only the other ranks call these.

  /// Returns what rank 0 starts them with. Throws Cancelled where it dismisses them instead.
  std::string orders(const Monitor& monitor);
  /// Waits until rank 0 has taken it.
  void give(std::string result);
  /// Tells rank 0 that this rank has ended, with what it threw or null, and waits to be dismissed.
  void leave(const std::exception_ptr& failure);

 private:
  void stop_if_asked(const Monitor& monitor);
  void receive_farewells();

  std::unique_ptr<Transport> transport_;
  bool have_one_command_ = true;
  int cores_ = 1;
  bool is_dismissed_ = false;
  bool is_interrupted_ = false;
  std::vector<bool> has_ended_;
  std::exception_ptr failure_;
};

}  // namespace unsmear

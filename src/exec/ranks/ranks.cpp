#include "unsmear/exec/ranks/ranks.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "unsmear/base/bytes.hpp"
#include "unsmear/base/threads.hpp"

namespace unsmear {
namespace {

using Tag = Transport::Tag;

enum class Ending : std::uint8_t { done, bad_input, failed, interrupted };

/// Sleeps between tries, for longer as the wait goes on, so that a waiting rank frees its core.
template <class Condition>
void wait_until(const Condition& condition) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(
        (std::chrono::steady_clock::now() - start) / 50, 20us, 2ms));
  }
}

/// Each core counts in equal parts for the ranks that may run on it, and the ranks of a machine
/// share the CPU quota of their batch slot.
int share_of_cores(Transport& transport) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) CPU_ZERO(&allowed);
  std::vector<int> own(CPU_SETSIZE);
  for (std::size_t core = 0; core < own.size(); ++core) own[core] = CPU_ISSET(core, &allowed);
  const auto users = transport.sum(own, true);
  double share = 0;
  for (std::size_t core = 0; core < own.size(); ++core) {
    if (own[core] != 0) share += 1.0 / users[core];
  }
  const int ranks_here = transport.sum({1}, true)[0];
  if (const auto quota = cpu_quota()) share = std::min(share, *quota / ranks_here);
  return std::max(1, static_cast<int>(share + 1e-6));
}

std::string machine_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::pair<Ending, std::string> ending_of(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
    return {Ending::done, ""};
  } catch (const InputError& error) {
    return {Ending::bad_input, error.what()};
  } catch (const Cancelled&) {
    return {Ending::interrupted, ""};
  } catch (const std::bad_alloc&) {
    return {Ending::failed, "out of memory"};
  } catch (const std::exception& error) {
    return {Ending::failed, error.what()};
  }
}

/// Returns 0 where that variable is not set, or does not begin with a number.
int number_in_environment(const char* name) {
  const char* value = std::getenv(name);
  const std::string_view text = value != nullptr ? value : "0";
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

std::optional<int> launched_rank() {
  if (number_in_environment("OMPI_COMM_WORLD_SIZE") > 1)
    return number_in_environment("OMPI_COMM_WORLD_RANK");
  // MPICH and Intel MPI set both. Slurm's srun, whose tasks may be shards, sets only the first.
  if (number_in_environment("PMI_SIZE") > 1 && number_in_environment("MPI_LOCALNRANKS") > 0) {
    throw InputError("this mpirun is not Open MPI's; use the one in unsmear's environment");
  }
  return std::nullopt;
}

std::unique_ptr<Transport> open_transport() {
  const auto module =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("unsmear-mpi.so");
  // Open MPI's own plug-ins look for its symbols in the global scope.
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = library != nullptr ? dlsym(library, "unsmear_open_transport") : nullptr;
  if (entry == nullptr) throw std::runtime_error(formatted("cannot load MPI: {}", dlerror()));
  return std::unique_ptr<Transport>(reinterpret_cast<decltype(&unsmear_open_transport)>(entry)());
}

Ranks::Ranks(std::unique_ptr<Transport> transport, const std::string& command)
    : transport_(std::move(transport)), has_ended_(size()) {
  const int differs = transport_->broadcast(command) != command ? 1 : 0;
  have_one_command_ = transport_->sum({differs}, false)[0] == 0;
  cores_ = share_of_cores(*transport_);
}

bool Ranks::must_stop() {
  if (rank() > 0) {
    is_dismissed_ = is_dismissed_ || transport_->receive(0, Tag::stop);
    return is_dismissed_;
  }
  if (is_dismissed_) return false;
  receive_farewells();
  return failure_ || is_interrupted_;
}

void Ranks::stop_if_asked(const Monitor& monitor) {
  if (monitor.cancelled() || must_stop()) throw Cancelled("interrupted; nothing was written");
}

void Ranks::receive_farewells() {
  while (const auto farewell = transport_->receive(Transport::any_rank, Tag::farewell)) {
    std::size_t from = 0;
    std::string machine;
    std::pair<Ending, std::string> ending;
    unpack(*farewell, from, machine, ending);
    has_ended_.at(from) = true;
    if (ending.first == Ending::interrupted) is_interrupted_ = true;
    if (failure_ || ending.first == Ending::done || ending.first == Ending::interrupted) continue;
    const auto message = formatted("rank {} on {}: {}", from, machine, ending.second);
    failure_ = ending.first == Ending::bad_input
                   ? std::make_exception_ptr(InputError("{}", message))
                   : std::make_exception_ptr(std::runtime_error(message));
  }
}

void Ranks::start(const std::string& orders, const Monitor& monitor) {
  for (int to = 1; to < transport_->size(); ++to) transport_->send(to, Tag::start, orders);
  // MPI moves messages only while it is called, and rank 0 is about to work for a long time.
  wait_until([&] {
    stop_if_asked(monitor);
    return transport_->is_delivered();
  });
}

std::optional<std::string> Ranks::take(std::size_t rank, const Monitor& monitor) {
  std::optional<std::string> result;
  wait_until([&] {
    stop_if_asked(monitor);
    result = transport_->receive(static_cast<int>(rank), Tag::work_unit);
    return result || has_ended_[rank];
  });
  return result;
}

void Ranks::rethrow_failure() {
  if (must_stop() && failure_) std::rethrow_exception(failure_);
}

void Ranks::dismiss() {
  if (std::exchange(is_dismissed_, true)) return;
  for (int to = 1; to < transport_->size(); ++to) transport_->send(to, Tag::stop, "");
  wait_until([&] {
    // They may have worked ahead, on what is no longer needed.
    transport_->receive(Transport::any_rank, Tag::work_unit);
    receive_farewells();
    return transport_->is_delivered() &&
           std::ranges::count(has_ended_, true) + 1 == transport_->size();
  });
  transport_->leave();
}

std::string Ranks::orders(const Monitor& monitor) {
  std::optional<std::string> orders;
  wait_until([&] {
    orders = transport_->receive(0, Tag::start);
    if (!orders) stop_if_asked(monitor);
    return orders.has_value();
  });
  return *orders;
}

void Ranks::give(std::string result) {
  transport_->send(0, Tag::work_unit, std::move(result));
  wait_until([&] { return transport_->is_delivered(); });
}

void Ranks::leave(const std::exception_ptr& failure) {
  transport_->send(0, Tag::farewell, pack(rank(), machine_name(), ending_of(failure)));
  wait_until([&] { return must_stop() && transport_->is_delivered(); });
  transport_->leave();
}

}  // namespace unsmear

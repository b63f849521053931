// The module unsmear-mpi.so, which is all that links Open MPI.

#include <mpi.h>

#include <climits>
#include <list>
#include <stdexcept>

#include "unsmear/exec/ranks/transport.hpp"

namespace unsmear {
namespace {

int count_of(const std::string& bytes) {
  if (bytes.size() > INT_MAX) throw std::length_error("a result of over 2 GiB cannot be sent");
  return static_cast<int>(bytes.size());
}

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::string broadcast(std::string bytes) override {
    int count = count_of(bytes);
    MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
    bytes.resize(count);
    MPI_Bcast(bytes.data(), count, MPI_BYTE, 0, MPI_COMM_WORLD);
    return bytes;
  }

  std::vector<int> sum(std::vector<int> counts, bool on_machine) override {
    MPI_Comm group = MPI_COMM_WORLD;
    if (on_machine) {
      MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &group);
    }
    MPI_Allreduce(MPI_IN_PLACE, counts.data(), static_cast<int>(counts.size()), MPI_INT, MPI_SUM,
                  group);
    if (on_machine) MPI_Comm_free(&group);
    return counts;
  }

  void leave() override { MPI_Finalize(); }

  void send(int to, Tag tag, std::string bytes) override {
    const int count = count_of(bytes);
    auto& message = outgoing_.emplace_back(std::move(bytes));
    // A synchronous send, or small results would pile up in rank 0's memory.
    MPI_Issend(message.bytes.data(), count, MPI_BYTE, to, static_cast<int>(tag), MPI_COMM_WORLD,
               &message.request);
  }

  bool is_delivered() override {
    outgoing_.remove_if([](Outgoing& message) {
      int is_done = 0;
      MPI_Test(&message.request, &is_done, MPI_STATUS_IGNORE);
      return is_done != 0;
    });
    return outgoing_.empty();
  }

  std::optional<std::string> receive(int from, Tag tag) override {
    int is_there = 0, count = 0;
    MPI_Status status;
    // A probe that finds nothing goes on to fetch what has arrived, which only the next one sees.
    for (int probes = 0; probes < 2 && is_there == 0; ++probes) {
      MPI_Iprobe(from == any_rank ? MPI_ANY_SOURCE : from, static_cast<int>(tag), MPI_COMM_WORLD,
                 &is_there, &status);
    }
    if (is_there == 0) return std::nullopt;
    MPI_Get_count(&status, MPI_BYTE, &count);
    std::string bytes(count, '\0');
    MPI_Recv(bytes.data(), count, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return bytes;
  }

 private:
  struct Outgoing {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  int rank_ = 0;
  int size_ = 1;
  std::list<Outgoing> outgoing_;
};

}  // namespace
}  // namespace unsmear

unsmear::Transport* unsmear_open_transport() { return new unsmear::MpiTransport; }

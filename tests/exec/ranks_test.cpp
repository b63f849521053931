#include "unsmear/exec/ranks/ranks.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>

#include "unsmear/base/threads.hpp"

namespace unsmear::test {
namespace {

/// Rank 0 of eight, of which `here` are on its machine and may use the same cores.
class Neighbours final : public Transport {
 public:
  explicit Neighbours(int here) : here_(here) {}

  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 8; }
  std::string broadcast(std::string bytes) override { return bytes; }
  std::vector<int> sum(std::vector<int> counts, bool on_machine) override {
    for (int& count : counts) count *= on_machine ? here_ : size();
    return counts;
  }
  void leave() override {}
  void send(int, Tag, std::string) override {}
  bool is_delivered() override { return false; }
  std::optional<std::string> receive(int, Tag) override { return std::nullopt; }

 private:
  int here_;
};

TEST(Ranks, DivideTheCoresOfTheirMachine) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  const int cores =
      std::min(CPU_COUNT(&allowed), static_cast<int>(cpu_quota().value_or(CPU_SETSIZE)));
  for (const int here : {1, 2, 3, 8}) {
    EXPECT_EQ(Ranks(std::make_unique<Neighbours>(here), "").cores(), std::max(1, cores / here));
  }
}

TEST(Ranks, CanBeInterruptedWhileOthersNeverAnswer) {
  Ranks ranks(std::make_unique<Neighbours>(1), "");
  int calls = 0;
  const Monitor monitor{.cancelled = [&] { return ++calls % 5 == 0; }};
  EXPECT_THROW(ranks.start("", monitor), Cancelled);
  EXPECT_THROW(ranks.take(1, monitor), Cancelled);
}

}  // namespace
}  // namespace unsmear::test

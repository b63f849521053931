#include "unsmear/base/parallel.hpp"

#include <gmock/gmock.h>

#include <vector>

#include "unsmear/base/errors.hpp"

namespace unsmear::test {
namespace {

TEST(Parallel, VisitsEachIndexOnce) {
  for (const std::size_t count : {0, 1, 64, 1001}) {
    std::vector<int> visits(count);
    parallel_for(count, 64, [&](std::size_t i) { visits[i] += 1; });
    parallel_ranges(count, 10, [&](std::size_t first, std::size_t length) {
      for (std::size_t i = first; i < first + length; ++i) visits.at(i) += 10;
    });
    EXPECT_THAT(visits, testing::Each(11));
  }
}

TEST(Parallel, ThrowsWhatASerialLoopWould) {
  for (int round = 0; round < 50; ++round) {
    std::vector<int> visits(1000);
    const auto work = [&](std::size_t i) {
      if (i >= 500) throw InputError("index {}", i);
      visits[i] = 1;
    };
    EXPECT_THAT([&] { parallel_for(visits.size(), 100, work); },
                testing::ThrowsMessage<InputError>(testing::StrEq("index 500")));
    EXPECT_EQ(std::ranges::count(visits, 1), 500);
  }
}

}  // namespace
}  // namespace unsmear::test

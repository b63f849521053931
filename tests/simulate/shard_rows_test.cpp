#include <gtest/gtest.h>

#include <algorithm>

#include "unsmear/base/random.hpp"
#include "unsmear/simulate/simulation_result.hpp"

namespace unsmear::test {
namespace {

SimulatedChunk chunk_with(double efficiency, Random random) {
  SimulatedChunk chunk;
  for (std::size_t event = 0; event < events_in_chunk; ++event) {
    const std::uint32_t rows = random.keyed(event).uniform() < efficiency ? 1 : 0;
    chunk.events.push_back({.rows = rows});
    chunk.rows.events += rows;
  }
  return chunk;
}

TEST(Tally, LetsShardsStopOnlyOnceTheyHaveEnoughRowsTogether) {
  constexpr std::size_t shards = 5, wanted = 20'000;
  for (const double efficiency : {0.1, 0.5, 0.998, 1.0}) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      const auto chunk = [&](std::size_t i) {
        return chunk_with(efficiency, Random(seed).keyed(i));
      };
      std::vector<std::size_t> ends(shards);
      for (std::size_t shard = 0; shard < shards; ++shard) {
        Tally own;
        for (auto& index = ends[shard]; own.min_rows_before(index) < wanted; ++index) {
          if (index % shards == shard) own.add(chunk(index));
        }
      }
      Tally all;
      while (all.min_rows_before(all.chunks) < wanted) all.add(chunk(all.chunks));
      EXPECT_GE(all.rows, wanted);
      EXPECT_GE(std::ranges::min(ends), all.chunks) << efficiency;
      EXPECT_LE(std::ranges::max(ends), 1.15 * all.chunks + 1) << efficiency;
    }
  }
}

}  // namespace
}  // namespace unsmear::test

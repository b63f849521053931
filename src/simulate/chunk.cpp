#include "unsmear/simulate/chunk.hpp"

#include <algorithm>
#include <numeric>

#include "unsmear/expr/packed_column.hpp"

namespace unsmear {

static auto fields(EventFate& fate) {
  return std::tie(fate.weight, fate.steps_passed, fate.rows, fate.so_far.value, fate.so_far.error,
                  fate.excess);
}

static auto fields(SimulatedChunk& chunk) {
  return std::tie(chunk.index, chunk.steps, chunk.stated_error, chunk.events, chunk.schema,
                  chunk.rows);
}

CrossSection mean_weight(double sum, double squares, double count) {
  const double mean = sum / count;
  return {mean, std::sqrt(std::max(0.0, squares / count - mean * mean) / count)};
}

void SimulatedChunk::truncate(std::size_t most) {
  if (rows.events < most) return;
  std::size_t used = 0;
  for (std::size_t left = most; left > 0; ++used) {
    require_intact(used < events.size());
    events[used].rows = std::min<std::size_t>(events[used].rows, left);
    left -= events[used].rows;
  }
  events.resize(used);
  std::vector<std::size_t> kept(most);
  std::iota(kept.begin(), kept.end(), 0);
  rows = rows.take(kept);
}

std::string SimulatedChunk::bytes() const { return pack(*this); }

SimulatedChunk SimulatedChunk::parse(std::string_view bytes) {
  SimulatedChunk chunk;
  unpack(bytes, chunk);
  check_unpacked(chunk.rows);
  return chunk;
}

}  // namespace unsmear

#include "unsmear/simulate/chunk.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <type_traits>

namespace unsmear {
namespace {

struct Packer {
  std::string bytes;

  template <class T>
  void operator()(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      length(value);
      for (const auto& item : value) (*this)(item);
    }
  }
  void length(const auto& list) { (*this)(list.size()); }
  static const Column& column(const Batch& batch, const std::string& name) {
    return batch.columns.at(name);
  }
};

struct Unpacker {
  std::string_view bytes;

  template <class T>
  void operator()(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      require(sizeof value);
      bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
      bytes.remove_prefix(sizeof value);
    } else {
      length(value);
      for (auto& item : value) (*this)(item);
    }
  }
  void length(auto& list) {
    std::size_t size = 0;
    (*this)(size);
    require(size);
    list.resize(size);
  }
  static Column& column(Batch& batch, const std::string& name) { return batch.columns[name]; }
  void require(std::size_t size) const {
    if (size > bytes.size()) throw std::runtime_error("a chunk of simulated events is cut short");
  }
};

/// The one list of fields, for both directions.
void visit(auto& chunk, auto& field) {
  field(chunk.index);
  field(chunk.steps);
  field(chunk.stated_error);
  field(chunk.events);
  field(chunk.rows.events);
  field.length(chunk.schema);
  for (auto& info : chunk.schema) {
    field(info.name);
    field(info.storage);
    field(info.jagged);
    field(info.shape);
    field(info.four_vectors);
    auto& column = field.column(chunk.rows, info.name);
    field(column.values);
    field(column.width);
    field(column.offsets);
  }
}

}  // namespace

void SimulatedChunk::truncate(std::size_t most) {
  if (rows.events < most) return;
  std::size_t used = 0;
  for (std::size_t left = most; left > 0; ++used) {
    events[used].rows = std::min<std::size_t>(events[used].rows, left);
    left -= events[used].rows;
  }
  events.resize(used);
  std::vector<std::size_t> kept(most);
  std::iota(kept.begin(), kept.end(), 0);
  rows = rows.take(kept);
}

std::string SimulatedChunk::bytes() const {
  Packer packer;
  visit(*this, packer);
  return std::move(packer.bytes);
}

SimulatedChunk SimulatedChunk::parse(std::string_view bytes) {
  SimulatedChunk chunk;
  Unpacker unpacker{bytes};
  visit(chunk, unpacker);
  return chunk;
}

}  // namespace unsmear

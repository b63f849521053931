#include "unsmear/io/memory.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <set>
#include <utility>

#include "unsmear/base/errors.hpp"

namespace unsmear {
namespace io {
namespace {

/// Adds `count` entries of the axis `axis`, of which the first lies at `data`.
void append_entries(Column& into, const ArrayColumn& array, std::size_t axis, const std::byte* data,
                    std::size_t count) {
  // Axes that follow each other without a gap are read as one.
  std::size_t numbers = 1, step = array.strides.back();
  bool is_even = true;
  for (std::size_t a = array.shape.size(); a-- > axis;) {
    is_even = is_even && array.strides[a] == numbers * step;
    numbers *= a == axis ? count : array.shape[a];
  }
  if (is_even) {
    append_strided(into, array.type, data, numbers, step);
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    append_entries(into, array, axis + 1, data + i * array.strides[axis], array.shape[axis + 1]);
  }
}

/// Adds the ends of the events' lists, and returns the range of their items.
std::pair<std::size_t, std::size_t> append_offsets(Column& into, const ArrayColumn& array,
                                                   std::size_t first, std::size_t count) {
  const std::int64_t begin = array.offsets[first];
  std::int64_t end = begin;
  for (const std::int64_t next : array.offsets.subspan(first + 1, count)) {
    if (end < 0 || next < end || std::cmp_greater(next, array.shape[0])) {
      fail("the lists of its column '{}' overlap or pass the end of their array", array.name);
    }
    into.offsets.push_back(into.offsets.back() + (next - end));
    end = next;
  }
  return {begin, end};
}

class MemoryFile final : public EventFile {
 public:
  MemoryFile(const std::vector<ArrayColumn>& arrays, const std::vector<SkippedColumn>& skipped)
      : arrays_(arrays), events_(arrays.empty() ? 0 : arrays[0].events()) {
    for (const auto& array : arrays_) {
      contents_.schema.push_back({array.name,
                                  storage_of(array.type),
                                  !array.offsets.empty(),
                                  {array.shape.begin() + 1, array.shape.end()}});
    }
    contents_.skipped = skipped;
    total_ = events_;
  }

  std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                   std::span<Column> into) override {
    const std::size_t count = std::min(most, events_ - next_);
    for (std::size_t i = 0; i < columns.size() && count > 0; ++i) {
      const ArrayColumn& array = arrays_[columns[i]];
      const auto [begin, end] = array.offsets.empty()
                                    ? std::pair(next_, next_ + count)
                                    : append_offsets(into[i], array, next_, count);
      if (begin == end) continue;
      append_entries(into[i], array, 0, array.data + begin * array.strides[0], end - begin);
    }
    next_ += count;
    return count;
  }

 private:
  const std::vector<ArrayColumn>& arrays_;
  std::size_t events_;
  std::size_t next_ = 0;
};

class MemorySink final : public Sink {
 public:
  MemorySink(const SinkLayout& layout, std::shared_ptr<OutputArrays> finished)
      : output_{layout}, finished_(std::move(finished)) {
    output_.arrays.resize(layout.columns.size());
  }

  void write(std::size_t rows, std::span<const StoredColumn> columns) override {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      auto& [bytes, offsets] = output_.arrays[i];
      bytes.append(columns[i].bytes);
      const std::size_t before = offsets.back();
      for (std::size_t row = 1; row < columns[i].offsets.size(); ++row) {
        offsets.push_back(before + columns[i].offsets[row]);
      }
    }
    output_.events += rows;
  }

  void close() override { *finished_ = std::move(output_); }

 private:
  OutputArrays output_;
  std::shared_ptr<OutputArrays> finished_;
};

}  // namespace

std::unique_ptr<Sink> create_in_memory(std::shared_ptr<OutputArrays> arrays,
                                       const SinkLayout& layout) {
  return std::make_unique<MemorySink>(layout, std::move(arrays));
}

}  // namespace io

EventArrays::EventArrays(const std::string& name, std::vector<ArrayColumn> columns,
                         std::vector<SkippedColumn> skipped)
    : skipped_(std::move(skipped)) {
  std::set<std::string> names;
  for (auto& column : columns) {
    if (!names.insert(column.name).second) {
      throw InputError("'{}' has two columns named '{}'", name, column.name);
    }
    if (column.shape.empty()) {
      throw InputError("column '{}' of '{}' is one number; it needs an entry for each event",
                       column.name, name);
    }
    if (io::product(std::span(column.shape).subspan(1)) == 0) {
      skipped_.push_back({column.name, "an axis of length 0"});
      continue;
    }
    if (!columns_.empty() && column.events() != columns_[0].events()) {
      throw InputError("column '{}' of '{}' has {} events, but '{}' has {}", column.name, name,
                       column.events(), columns_[0].name, columns_[0].events());
    }
    columns_.push_back(std::move(column));
  }
}

std::unique_ptr<io::EventFile> EventArrays::open() const {
  return std::make_unique<io::MemoryFile>(columns_, skipped_);
}

void GrowingBytes::append(std::span<const std::byte> more) {
  if (more.empty()) return;
  if (size_ + more.size() > room_) {
    const std::size_t room = std::max(size_ + more.size(), room_ + room_ / 4);
    std::byte* const old = data_.release();
    auto* const grown = static_cast<std::byte*>(std::realloc(old, room));
    if (grown == nullptr) {
      data_.reset(old);
      throw std::bad_alloc();
    }
    data_.reset(grown);
    room_ = room;
  }
  std::memcpy(data_.get() + size_, more.data(), more.size());
  size_ += more.size();
}

}  // namespace unsmear

#include "unsmear/io/memory_output.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>

namespace unsmear {
namespace {

std::map<std::filesystem::path, MemoryOutput*> living_outputs;

class MemorySink final : public io::Sink {
 public:
  MemorySink(const io::SinkLayout& layout, std::optional<OutputArrays>& finished)
      : output_{layout}, finished_(finished) {
    output_.arrays.resize(layout.columns.size());
  }

  void write(std::size_t rows, std::span<const io::StoredColumn> columns) override {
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

  void close() override { finished_ = std::move(output_); }

 private:
  OutputArrays output_;
  std::optional<OutputArrays>& finished_;
};

}  // namespace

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

MemoryOutput::MemoryOutput(std::filesystem::path path) : path_(std::move(path)) {
  if (!living_outputs.emplace(path_, this).second)
    throw std::logic_error("an output is kept twice");
}

MemoryOutput::~MemoryOutput() { living_outputs.erase(path_); }

MemoryOutput* MemoryOutput::find(const std::filesystem::path& path) {
  const auto found = living_outputs.find(path);
  return found != living_outputs.end() ? found->second : nullptr;
}

std::unique_ptr<io::Sink> MemoryOutput::create_sink(const io::SinkLayout& layout) {
  return std::make_unique<MemorySink>(layout, finished_);
}

}  // namespace unsmear

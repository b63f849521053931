#pragma once

#include <filesystem>
#include <string>

namespace unsmear {

/// While it lives, its `name` is a card, wherever a file may be one. With no slash in the name, the
/// files that it names lie relative to the working folder. Use cards from one thread at a time.
class MemoryCard {
 public:
  MemoryCard(std::filesystem::path name, std::string toml);
  ~MemoryCard();
  MemoryCard(const MemoryCard&) = delete;
  MemoryCard& operator=(const MemoryCard&) = delete;

 private:
  std::filesystem::path name_;
};

}  // namespace unsmear

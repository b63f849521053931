#pragma once

#include <filesystem>
#include <list>

#include <vector>

#include "unsmear/base/output_file.hpp"

namespace unsmear {

/// Files of which none gets its name before all are whole.
class OutputSet {
 public:
  /// None of the files may replace one of `inputs`.
  explicit OutputSet(std::vector<std::filesystem::path> inputs) : inputs_(std::move(inputs)) {}

  /// Makes its folder. The caller fills its temporary file.
  OutputFile& add(const std::filesystem::path& path);

  void commit();

 private:
  std::vector<std::filesystem::path> inputs_;
  std::list<OutputFile> files_;
};

}  // namespace unsmear

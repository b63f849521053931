#pragma once

#include <filesystem>
#include <list>
#include <vector>

#include "unsmear/base/output_file.hpp"
#include "unsmear/exec/options.hpp"

// An output never replaces an input or another output, and appears whole or not at all.

namespace unsmear {

using Paths = std::vector<std::filesystem::path>;

/// Returns the output's name with ".checkpoint" added.
std::filesystem::path checkpoint_of(const std::filesystem::path& output);

/// Throws InputError where an output is an input or another output, or cannot be written. Empty
/// paths are passed over.
void check_outputs(const Paths& outputs, const Paths& inputs);

/// Checks the outputs of shared work and its checkpoint, in the process that writes.
void check_shared_outputs(const Sharing& sharing, const OutputTarget& output, const Paths& inputs,
                          const std::filesystem::path& json = {});

/// Throws InputError where an option that takes a folder names a file.
void check_folder(const char* option, const std::filesystem::path& path);

/// Files of which none gets its name before all are whole.
class OutputSet {
 public:
  explicit OutputSet(Paths inputs) : inputs_(std::move(inputs)) {}

  /// Makes its folder. The caller fills its temporary file. Throws as `check_outputs` does.
  OutputFile& add(const std::filesystem::path& path);

  void commit();

 private:
  Paths inputs_;
  Paths taken_;
  std::list<OutputFile> files_;
};

}  // namespace unsmear

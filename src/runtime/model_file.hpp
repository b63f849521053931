#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "unsmear/base/json.hpp"
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/runtime/event.hpp"

namespace unsmear {

/// The newest version of the model format that this release reads, and the one that it writes.
inline constexpr std::size_t format_version = 4;

/// What the model files of all tasks share. `analysis.task` tells what else `json` describes.
struct ModelFile {
  TensorFile tensors;
  Json json;
  Analysis analysis;

  /// Throws InputError where the file is missing, damaged, a training's checkpoint, or written by a
  /// newer release.
  static ModelFile load(const std::filesystem::path& path);
  /// Reads a file's bytes. It throws as `load` does, with messages that call the file "it".
  static ModelFile parse(std::string_view bytes);

  /// Returns the card and the provenance.
  [[nodiscard]] ModelContent content() const;
  /// Throws an InputError that names the file's task, unless that `fits` the caller.
  void require_task(bool fits) const;

  /// Returns what `in_context` should put before a message about the file's content.
  static std::string context(const std::filesystem::path& path);
};

}  // namespace unsmear

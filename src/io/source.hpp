#pragma once

#include "unsmear/io/event_file.hpp"

namespace unsmear::io {

enum class Format { root, hdf5, parquet, lhe, hepmc, csv, memory };

/// One file of a sample.
struct Source {
  std::filesystem::path path;
  std::string tree;  ///< Empty where none was named.

  [[nodiscard]] std::string name() const {
    return tree.empty() ? path.string() : path.string() + ":" + tree;
  }
};

/// Splits off the trees' names and expands the globs. Throws InputError for a missing file.
std::vector<Source> resolve(std::span<const std::string> sources);

/// Judges by the first bytes, and where they say nothing by the extension.
Format format_of(const std::filesystem::path& path);

std::unique_ptr<EventFile> open_source(const Source& source);

}  // namespace unsmear::io

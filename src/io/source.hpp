#pragma once

#include "unsmear/base/errors.hpp"
#include "unsmear/base/event_source.hpp"
#include "unsmear/io/event_file.hpp"
#include "unsmear/io/silence.hpp"

namespace unsmear::io {

enum class Format { root, hdf5, parquet, lhe, hepmc, csv, blank };

/// One file of a sample.
struct Source {
  std::filesystem::path path;
  std::string tree;                           ///< Empty where none was named.
  std::shared_ptr<const EventArrays> arrays;  ///< If these are set, `path` is only their name.

  [[nodiscard]] std::string name() const {
    return tree.empty() ? path.string() : path.string() + ":" + tree;
  }
};

/// Splits off the trees' names and expands the globs. Throws InputError for a missing file.
std::vector<Source> resolve(const EventSources& sources);

/// Judges by the first bytes, and where they say nothing by the extension.
Format format_of(const std::filesystem::path& path);

std::unique_ptr<EventFile> open_source(const Source& source);

/// Runs `action` on a file, and makes one InputError of whatever its library says or throws.
template <class Action>
auto reading(const Source& source, const Action& action) {
  try {
    const Silence silence;
    return action();
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw InputError("cannot read '{}': it is corrupt, or too large for the memory", source.name());
  } catch (const std::exception& error) {
    throw InputError("cannot read '{}': {}", source.name(), error.what());
  }
}

}  // namespace unsmear::io

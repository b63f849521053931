#pragma once

#include "unsmear/base/errors.hpp"
#include "unsmear/io/event_file.hpp"
#include "unsmear/io/silence.hpp"

namespace unsmear::io {

enum class Format { root, hdf5, parquet, lhe, hepmc, csv, blank };

/// Judges by the first bytes, and where they say nothing by the extension.
Format format_of(const std::filesystem::path& path);

std::unique_ptr<EventFile> open_source(const SingleSource& source);

/// Runs `action` on a file, and makes one InputError of whatever its library says or throws.
template <class Action>
auto reading(const EventSource& source, const Action& action) {
  try {
    const Silence silence;
    return action();
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw InputError("cannot read '{}': it is corrupt, or too large for the memory", source.name);
  } catch (const std::exception& error) {
    throw InputError("cannot read '{}': {}", source.name, error.what());
  }
}

}  // namespace unsmear::io

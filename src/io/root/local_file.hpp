#pragma once

#include <filesystem>
#include <memory>

class TFile;

namespace unsmear::io {

// The only ways by which a path reaches ROOT's files. Both take it literally, and either file may
// be a zombie.

std::unique_ptr<TFile> open_local_file(const std::filesystem::path& path);

/// Replaces an OutputFile's temporary file, whose own name needs no protection.
std::unique_ptr<TFile> create_local_file(const std::filesystem::path& temporary, int compression);

}  // namespace unsmear::io

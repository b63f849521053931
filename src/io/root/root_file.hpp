#pragma once

#include "unsmear/io/event_file.hpp"

class TFile;
class TKey;

namespace unsmear::io {

// Paths reach ROOT only through these two, which take them literally. Both may return a zombie.

std::unique_ptr<TFile> open_local_file(const std::filesystem::path& path);

/// Replaces an OutputFile's temporary file, whose own name needs no protection.
std::unique_ptr<TFile> create_local_file(const std::filesystem::path& temporary, int compression);

/// Each reads the object under `key`, which belongs to `file` and has the path `name` in it.
std::unique_ptr<EventFile> open_tree(std::unique_ptr<TFile> file, TKey& key, std::string name);
std::unique_ptr<EventFile> open_rntuple(std::unique_ptr<TFile> file, TKey& key, std::string name);

}  // namespace unsmear::io

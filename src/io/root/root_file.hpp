#pragma once

#include "unsmear/io/event_file.hpp"

class TFile;
class TKey;

namespace unsmear::io {

/// Each reads the object under `key`, which belongs to `file` and has the path `name` in it.
std::unique_ptr<EventFile> open_tree(std::unique_ptr<TFile> file, TKey& key, std::string name);
std::unique_ptr<EventFile> open_rntuple(std::unique_ptr<TFile> file, TKey& key, std::string name);

}  // namespace unsmear::io

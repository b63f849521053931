#pragma once

#include "unsmear/io/event_file.hpp"

class TFile;
class TKey;

namespace unsmear::io {

/// Each reads the object under `key`, which belongs to `file`.
std::unique_ptr<EventFile> open_tree(std::unique_ptr<TFile> file, TKey& key);
std::unique_ptr<EventFile> open_rntuple(std::unique_ptr<TFile> file, TKey& key);

/// Adds a column of four-vectors wherever the members of a TLorentzVector or of a
/// ROOT::Math::LorentzVector are columns. `file` must allow a column to be asked for twice.
std::unique_ptr<EventFile> with_four_vectors(std::unique_ptr<EventFile> file);

}  // namespace unsmear::io

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "unsmear/io/writer.hpp"
#include "unsmear/jobs/piece_files.hpp"

// The two files of weighted events that `xsec` writes: the simulation's fiducial events, and the
// unfolded data. Their pieces of work are a layout and then blocks of events. The weights come from
// the trials' pieces.

namespace unsmear {

struct CrossSectionSpec;
class SampleReader;
class Study;

using PieceMakers = std::vector<std::function<std::string()>>;

// Each adds a file's pieces, and returns the number of its blocks. The study and the reader must
// outlive them. Throws InputError where a truth column has a name that the file needs.

std::size_t add_fiducial_events(const Study& study, const SampleReader& reader,
                                const CrossSectionSpec& spec, std::uint64_t seed,
                                PieceMakers& pieces);
std::size_t add_unfolded_events(const Study& study, const SampleReader& reader,
                                const CrossSectionSpec& spec, std::uint64_t seed,
                                PieceMakers& pieces);

/// Writes the file whose pieces start at `first`, with a column for each of the trials that
/// `has_weights` for it. The writer has yet to be finished.
std::unique_ptr<Writer> write_weighted_events(const Pieces& pieces, std::size_t first,
                                              std::size_t blocks, const CrossSectionSpec& spec,
                                              const std::vector<bool>& has_weights,
                                              const std::filesystem::path& path,
                                              const Monitor& monitor);

}  // namespace unsmear

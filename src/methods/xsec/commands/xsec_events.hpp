#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "unsmear/exec/unit_files.hpp"
#include "unsmear/io/writer.hpp"

// The two files of weighted events that `xsec` writes: the simulation's fiducial events, and the
// unfolded data. Their work units are a layout and then blocks of events. The weights come from the
// variations' work units.

namespace unsmear {

struct CrossSectionSpec;
class SampleReader;
class XsecAnalysis;

using UnitMakers = std::vector<std::function<std::string()>>;

// Each adds a file's work units, and returns the number of its blocks. The analysis and the reader
// must outlive them. Throws InputError where a truth column has a name that the file needs.

std::size_t add_fiducial_events(const XsecAnalysis& analysis, const SampleReader& reader,
                                UnitMakers& work_units);
std::size_t add_unfolded_events(const XsecAnalysis& analysis, const SampleReader& reader,
                                UnitMakers& work_units);

/// Writes the file whose work units start at `first`, with a column for each of the variations that
/// `has_weights` for it. The writer has yet to be finished.
std::unique_ptr<Writer> write_weighted_events(const WorkUnits& work_units, std::size_t first,
                                              std::size_t blocks, const CrossSectionSpec& spec,
                                              const std::vector<bool>& has_weights,
                                              const std::filesystem::path& path,
                                              const Monitor& monitor);

}  // namespace unsmear

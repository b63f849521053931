#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/expr/expression.hpp"

// Guards against input that would give plausible nonsense.

namespace unsmear {

/// Throws InputError for an array in another order than (E, px, py, pz).
void check_four_vectors(const std::string& where, const Column& column);

/// Throws InputError for a missing pT that was made of its size and its azimuth.
void check_missing_pt(const std::string& where, const Column& column);

/// Throws InputError where the momenta are too large to be in GeV.
void check_unit(const Dataset& sample);

/// Returns the median pT of the first of these objects that holds particles, if there are enough of
/// them.
std::optional<double> typical_pt(std::span<const ObjectSpec> specs, const Batch& objects);

/// Returns whether two typical pTs are as far apart as only MeV and GeV put them.
bool differ_in_unit(double pt, double other_pt);

/// Throws InputError where a sample names a file twice, as overlapping globs do. Its events would
/// count twice.
void check_files_differ(const EventSources& sources);

/// Throws InputError where one of several files seems to have another unit than the others.
void check_files_share_unit(const Analysis& analysis);

/// Throws InputError where an object is no closer to what it `measures` in its own event than in
/// any other, as when truth and reco are shifted by a row. So it does where that holds for all
/// objects in one stretch of the events. It takes about 500 events to tell.
void check_pairing(const Analysis& analysis, const Dataset& sample);

/// Adds the columns in which a NaN would vanish without a trace, because a condition, `min` or
/// `max` reads them. What the card wraps in `finite` is meant to vanish.
void collect_filter_inputs(const Expression& expression, std::vector<std::string>& names,
                           bool in_filter = false);

}  // namespace unsmear

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "unsmear/base/json_fwd.hpp"

// Patterns in the texts of an `xsec` card's [systematics], which make many variations of one line:
//
//   {a,b,c}  {3..7}      these words or numbers
//   sf_{*}_up            what the files' columns have in that place
//   pdf[{*}]  pdf[{1..}] the entries of a list column: all, or from the given one on

namespace unsmear {

/// What patterns need to know of the files. `sample` is a name as variations write it, and `key`
/// the one that holds the pattern. `changes` are the variation's keys for that sample.
struct PatternFiles {
  struct Place {
    std::string sample;
    std::string key;
    const Json* changes;
  };

  std::function<std::vector<std::string>(const Place&)> columns;
  std::function<std::size_t(const Place&, const std::string& column)> list_length;
};

/// Rewrites the card's table `systematics` without patterns. `each` becomes `members`, and a source
/// with a pattern in `up` or `down` becomes one source NAME_MATCH for each match. The patterns of
/// one source advance together. Throws InputError where they match nothing, or do not agree.
void expand_systematics(Json& systematics, const PatternFiles& files);

}  // namespace unsmear

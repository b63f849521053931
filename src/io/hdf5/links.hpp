#pragma once

#include <highfive/H5File.hpp>

#include "unsmear/io/event_file.hpp"

namespace unsmear::io {

/// All names by which a file's datasets are reached.
struct Links {
  std::vector<std::string> datasets;  ///< In sorted order, group by group.
  std::vector<SkippedColumn> broken;
};

/// Follows hard, soft and external links, also to groups, except those back to an enclosing group.
Links list_links(const HighFive::File& file);

}  // namespace unsmear::io

#pragma once

#include "unsmear/jobs/jobs.hpp"

namespace unsmear {

struct TagOptions {
  std::filesystem::path output;
  RunOptions run;
};

std::string tag(const TagOptions& options, const Monitor& monitor);

struct ScanOptions {
  std::filesystem::path output;
  RunOptions run;
};

std::string scan(const ScanOptions& options, const Monitor& monitor);

}  // namespace unsmear

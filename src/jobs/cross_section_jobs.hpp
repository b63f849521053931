#pragma once

#include "unsmear/jobs/jobs.hpp"

namespace unsmear {

struct AdaptOptions {
  std::filesystem::path output;
  RunOptions run;
};

std::string adapt(const AdaptOptions& options, const Monitor& monitor);

struct XsecOptions {
  std::filesystem::path output;
  RunOptions run;
};

std::string xsec(const XsecOptions& options, const Monitor& monitor);

}  // namespace unsmear

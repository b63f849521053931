#include "unsmear/jobs/cross_section_jobs.hpp"

namespace unsmear {

std::string xsec(const XsecOptions&, const Monitor&) { return {}; }

}  // namespace unsmear

#include "unsmear/jobs/cross_section_jobs.hpp"

namespace unsmear {

std::string adapt(const AdaptOptions&, const Monitor&) { return {}; }

}  // namespace unsmear

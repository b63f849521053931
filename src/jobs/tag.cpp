#include "unsmear/jobs/tagging_jobs.hpp"

namespace unsmear {

std::string tag(const TagOptions&, const Monitor&) { return {}; }

}  // namespace unsmear

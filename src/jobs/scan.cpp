#include "unsmear/jobs/tagging_jobs.hpp"

namespace unsmear {

std::string scan(const ScanOptions&, const Monitor&) { return {}; }

}  // namespace unsmear

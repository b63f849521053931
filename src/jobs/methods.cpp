#include "unsmear/jobs/methods.hpp"
#include "unsmear/baselines/method.hpp"
#include "unsmear/measure/method.hpp"
#include "unsmear/tag/method.hpp"
#include "unsmear/unfold/method.hpp"

namespace unsmear {

const Method& method_of(const Analysis& analysis) {
  if (analysis.task == Task::measure) return measure_method;
  if (analysis.task == Task::tag) return tag_method;
  return is_baseline(analysis) ? baseline_method : unfold_method;
}

}  // namespace unsmear

#include "unsmear/jobs/card/cards.hpp"
#include "unsmear/base/errors.hpp"
#include "unsmear/baselines/card/mmd.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/measure/card/measurement.hpp"
#include "unsmear/tag/card/tagger.hpp"

namespace unsmear {

Analysis checked_by_method(const Analysis& card, const std::string& where) {
  return in_context(where, [&]() -> Analysis {
    if (card.task == Task::measure) return MeasurementAnalysis(card);
    if (card.task == Task::tag) return TaggerAnalysis(card);
    return with_checked_mmd(card);
  });
}

Analysis read_training_card(const CardSource& source, std::span<const std::string> overrides) {
  return checked_by_method(read_card(source, overrides), source.name.string());
}

}  // namespace unsmear

#include "unsmear/tag/scoring.hpp"

#include <algorithm>

#include "unsmear/base/parallel.hpp"

namespace unsmear {

std::vector<Tagged> tag_in_parallel(const Tagger& tagger, std::span<const double> rows) {
  constexpr std::size_t batch_size = 1024;
  const std::size_t width = tagger.schema().width();
  std::vector<Tagged> tagged(rows.size() / width);
  parallel_ranges(tagged.size(), batch_size, [&](std::size_t first, std::size_t count) {
    std::ranges::copy(tagger.tag_rows(rows.subspan(first * width, count * width)), &tagged[first]);
  });
  return tagged;
}

OutsideCounts count_outside(const Tagger& tagger, std::span<const double> rows,
                            std::span<const Tagged> tagged) {
  const std::size_t width = tagger.schema().width();
  OutsideCounts counts{static_cast<double>(tagged.size()), 0, std::vector<double>(width)};
  for (std::size_t event = 0; event < tagged.size(); ++event) {
    if (tagged[event].flags != flag::outside) continue;
    ++counts.outside;
    for (std::size_t place = 0; place < width; ++place) {
      counts.by_place[place] +=
          tagger.parts().inputs.is_outside(place, rows[event * width + place]);
    }
  }
  return counts;
}

void OutsideCounts::report(const Tagger& tagger, const Monitor& monitor) const {
  if (outside == 0) return;
  const std::size_t place = std::ranges::max_element(by_place) - by_place.begin();
  const Slot& slot = tagger.schema().slot_at(place);
  const auto& knots = tagger.parts().inputs.maps[place].x;
  (outside > 1e-3 * events ? monitor.warn : monitor.note)(formatted(
      "{:.0f} of {:.0f} events lie outside the training range, most often in reco.{}, which was "
      "{:.4g} to {:.4g}; their scores are an extrapolation{}",
      outside, events, slot.name, knots.front(), knots.back(),
      2 * outside > events ? ". Is that column in another unit?" : ""));
}

std::vector<double> scores_of(std::span<const Tagged> tagged) {
  std::vector<double> scores(tagged.size());
  for (std::size_t event = 0; event < tagged.size(); ++event) {
    if (tagged[event].flags == flag::invalid) {
      throw InputError("the tagger gives no finite score, as its weights are damaged or diverged");
    }
    scores[event] = tagged[event].score;
  }
  return scores;
}

}  // namespace unsmear

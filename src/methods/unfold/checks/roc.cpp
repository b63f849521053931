#include "unsmear/unfold/checks/roc.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/normal.hpp"

namespace unsmear {

RocCurve paired_roc(std::span<const double> positive, std::span<const double> negative,
                    WeightedRows rows) {
  struct Entry {
    double score;
    std::size_t event;
    bool positive;
  };
  std::vector<Entry> entries;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    entries.push_back({positive[rows[i].row], i, true});
    entries.push_back({negative[rows[i].row], i, false});
  }
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.score > b.score; });

  // An entry's placement is the share of the other class that it is correctly ordered against.
  const double total = sum_of_weights(rows);
  std::vector<double> placements(rows.size());
  RocCurve roc{.false_positive_rate = {0}, .true_positive_rate = {0}};
  double false_rate = 0, true_rate = 0, since_last_point = 0;
  for (std::size_t first = 0, last = 0; first < entries.size(); first = last) {
    double false_step = 0, true_step = 0;
    for (; last < entries.size() && entries[last].score == entries[first].score; ++last) {
      (entries[last].positive ? true_step : false_step) += rows[entries[last].event].weight / total;
    }
    for (std::size_t i = first; i < last; ++i) {
      placements[entries[i].event] +=
          entries[i].positive ? 1 - false_rate - false_step / 2 : true_rate + true_step / 2;
    }
    // Both ends of a long step are kept, since the curve has corners there.
    since_last_point += static_cast<double>(last - first) / static_cast<double>(entries.size());
    if (since_last_point > 0.005 && first > 0) {
      roc.false_positive_rate.push_back(false_rate);
      roc.true_positive_rate.push_back(true_rate);
      since_last_point = static_cast<double>(last - first) / static_cast<double>(entries.size());
    }
    roc.auc.value += false_step * (true_rate + true_step / 2);
    false_rate += false_step;
    true_rate += true_step;
  }
  roc.false_positive_rate.push_back(1);
  roc.true_positive_rate.push_back(1);

  double variance = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double influence = rows[i].weight / total * (placements[i] - 2 * roc.auc.value);
    variance += influence * influence;
  }
  roc.auc.error = std::sqrt(variance);
  if (const double excess = std::abs(roc.auc.value - 0.5); excess > 1e-9) {
    roc.p_value = roc.auc.error > 0 ? 2 * normal_cdf(-excess / roc.auc.error) : 0;
  }
  return roc;
}

}  // namespace unsmear

#include "unsmear/common/training.hpp"
#include <algorithm>
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/common/training_checkpoint.hpp"
#include "unsmear/dataset/fingerprints.hpp"

namespace unsmear {

FitOptions fit_options(const TrainOptions& options, const Analysis& analysis,
                       const std::string& events, const Monitor& monitor) {
  FitOptions fit{.device = options.run.device, .monitor = monitor};
  use_checkpoint(fit, options.output, options.resume, events, settings_fingerprint(analysis));
  return fit;
}

std::map<std::string, std::string> training_provenance(const TrainOptions& options,
                                                       const Analysis& analysis, std::size_t events,
                                                       const std::string& leading_events) {
  return {{"unsmear_version", version()},
          {"card", options.card.string()},
          {"training_files", join(analysis.data.files.names())},
          {"training_events", std::to_string(events)},
          {"leading_events", leading_events},
          {"device", options.run.device}};
}

void check_kept_names(const DataSpec& data, std::vector<std::string> written) {
  written.emplace_back("flags");
  if (!data.weight.empty()) written.emplace_back("weight");
  if (const auto taken = std::ranges::find_first_of(data.keep, written); taken != data.keep.end()) {
    throw InputError("data.keep names '{}', but the output has a column of that name already",
                     *taken);
  }
}

}  // namespace unsmear

#include <algorithm>

#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/card/unread_settings.hpp"
#include "unsmear/jobs/fingerprints.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/jobs/training.hpp"
#include "unsmear/jobs/training_checkpoint.hpp"
#include "unsmear/spec/analysis_json.hpp"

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
          {"training_files", join(analysis.data.files)},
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

void train(const TrainOptions& options, const Monitor& monitor) {
  prepare(options.run);
  Analysis analysis = read_card(options.card, options.run.overrides);
  refuse_unread_definitions("train", analysis_json(analysis), options.run.overrides);
  if (options.run.seed) analysis.training.seed = *options.run.seed;
  use_files(analysis, options.data, options.truth);
  const bool tags = analysis.task == Task::tag;
  const auto& background = tags ? analysis.tagger.background : analysis.measurement.background;
  check_outputs({options.output, checkpoint_of(options.output)},
                input_files({options.card}, analysis.data, background.files));

  write_file(options.output, tags ? train_for_tag(analysis, options, monitor)
                             : analysis.task == Task::measure
                                 ? train_for_measure(analysis, options, monitor)
                                 : train_for_unfold(analysis, options, monitor));
  remove_training_checkpoints(options.output);
  monitor.note(formatted("wrote '{}'", options.output.string()));
}

}  // namespace unsmear

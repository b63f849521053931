#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/jobs/checkpoint.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/jobs/training.hpp"

namespace unsmear {

FitOptions fit_options(const TrainOptions& options, Analysis analysis, const std::string& events,
                       const Monitor& monitor) {
  analysis.data.files.clear();
  analysis.data.truth_files.clear();
  analysis.measurement.background.files.clear();
  analysis.tagger.background.files.clear();
  const CheckpointFile checkpoint(options.output, events,
                                  Fingerprint().add(card_text(analysis)).text());
  return {.device = options.run.device,
          .monitor = monitor,
          .save_checkpoint = [checkpoint](const TensorFile& state) { checkpoint.save(state); },
          .resume = checkpoint.load(options.resume, monitor)};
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

void train(const TrainOptions& options, const Monitor& monitor) {
  prepare(options.run);
  Analysis analysis = read_card(options.card, options.run.overrides);
  if (options.run.seed) analysis.training.seed = *options.run.seed;
  use_files(analysis, options.data, options.truth);
  const auto checkpoint = CheckpointFile::path_for(options.output);
  const bool tags = analysis.task == Task::tag;
  check_outputs(std::array{options.output, checkpoint}, options.card, analysis.data,
                (tags ? analysis.tagger.background : analysis.measurement.background).files);
  write_file(options.output, tags ? train_for_tag(analysis, options, monitor)
                             : analysis.task == Task::measure
                                 ? train_for_measure(analysis, options, monitor)
                                 : train_for_unfold(analysis, options, monitor));
  std::filesystem::remove(checkpoint);
  monitor.note(std::format("wrote '{}'", options.output.string()));
}

}  // namespace unsmear

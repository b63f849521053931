#include "unsmear/jobs/jobs.hpp"

#include "unsmear/base/output_file.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/common/training.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/exec/shared_work.hpp"
#include "unsmear/jobs/card/cards.hpp"
#include "unsmear/jobs/methods.hpp"
#include "unsmear/physics/madgraph/build_plugin.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

std::string describe_model(const std::filesystem::path& path, bool as_json) {
  const GivenModel given(path);
  const Analysis analysis = checked_by_method(given.analysis(), ModelFile::context(path));
  const Json facts = method_of(analysis).facts(given);
  if (as_json) {
    return json_text({{"provenance", facts}, {"card", analysis_json(analysis)}}, 1) + '\n';
  }
  std::string text;
  for (const auto& [key, value] : facts.items()) {
    text += formatted("# {}: {}\n", key, json_text(value));
  }
  return text + card_text(analysis);
}

}  // namespace

void train(const TrainOptions& options, const Monitor& monitor) {
  prepare(options.run);
  Analysis analysis = read_training_card(options.card, options.run.overrides);
  refuse_unread_definitions("train", analysis_json(analysis), options.run.overrides);
  if (options.run.seed) analysis.training.seed = *options.run.seed;
  use_files(analysis, options.data, options.truth, options.run);

  check_outputs({options.output, checkpoint_of(options.output)},
                input_files({options.card.name}, analysis.data, analysis.background.files));

  write_file(options.output, method_of(analysis).train(analysis, options, monitor));
  remove_training_checkpoints(options.output);
  monitor.wrote(options.output, formatted("wrote '{}'", options.output.string()));
}

void plugin(const PluginOptions& options, const Monitor& monitor) {
  build_plugin(options.folder, options.output, monitor);
}

std::string inspect(const InspectOptions& options, const Monitor& monitor) {
  if (options.data.size() != 1 || !is_model(options.data[0].name)) {
    return describe_events(options.data, options.columns, options.json, monitor);
  }
  if (!options.columns.empty()) {
    throw InputError("'{}' is a model, which has no columns", options.data[0].name);
  }
  return describe_model(options.data[0].name, options.json);
}

std::string merge(const MergeOptions& options, const Monitor& monitor) {
  prepare(options.run);
  return merge_shards(options, monitor);
}

}  // namespace unsmear

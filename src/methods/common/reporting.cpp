#include "unsmear/common/reporting.hpp"
#include <algorithm>
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/io/provenance.hpp"

namespace unsmear {

void add_report(const RenderedReport& rendered, const ReportFiles& files, OutputSet& outputs) {
  outputs.add(files.page).write(rendered.html);
  if (!files.json.empty()) outputs.add(files.json).write(rendered.json);
  for (const auto& [name, bytes] : rendered.pdfs) outputs.add(files.pdf / name).write(bytes);
}

std::vector<std::string> model_names(std::span<const GivenModel> models) {
  const auto stem = [](const GivenModel& model) { return model.path().stem(); };
  std::vector<std::string> names;
  names.reserve(models.size());
  for (const auto& model : models) {
    const bool is_unique = std::ranges::count(models, stem(model), stem) == 1;
    names.push_back((is_unique ? stem(model) : model.path()).string());
  }
  return names;
}

std::string trained_on(const std::map<std::string, std::string>& provenance) {
  return formatted("{} events of {}", provenance_of(provenance, "training_events"),
                   provenance_of(provenance, "training_files"));
}

void warn_if_trained_on(const std::string& leading_events,
                        const std::map<std::string, std::string>& provenance,
                        const Monitor& monitor) {
  if (leading_events != provenance_of(provenance, "leading_events")) return;
  monitor.warn(
      "the model was trained on these very events, so this report cannot show overtraining; use "
      "independent ones");
}

void describe_test(const ReportOptions& options, const Analysis& analysis,
                   const std::map<std::string, std::string>& provenance, std::size_t events,
                   ReportContext& context) {
  constexpr double max_samples = 2e7;
  if (static_cast<double>(events) * static_cast<double>(options.samples) > max_samples) {
    throw InputError(
        "{} events with {} samples each are past a report's limit of {:.0f} samples; lower -n or "
        "--events",
        events, options.samples, max_samples);
  }
  context.facts = {{"Model", options.model.string()},
                   {"Trained on", trained_on(provenance)},
                   {"Tested on", formatted("{}{} events of {}",
                                           events == options.sampled_events() ? "the first " : "",
                                           events, join(options.data.names()))},
                   {"Event weight", analysis.data.weight.empty() ? "none" : analysis.data.weight},
                   {"Samples for each event", std::to_string(options.samples)},
                   {"Seed", std::to_string(options.run.seed.value_or(1))},
                   {"unsmear", version()}};
}

}  // namespace unsmear

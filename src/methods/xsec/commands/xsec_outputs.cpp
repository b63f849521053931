#include <algorithm>
#include <set>

#include "unsmear/base/bytes.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/monitor.hpp"
#include "unsmear/exec/outputs.hpp"
#include "unsmear/xsec/commands/xsec_events.hpp"
#include "unsmear/xsec/commands/xsec_record.hpp"
#include "unsmear/xsec/report/pages.hpp"
#include "unsmear/xsec/report/publication.hpp"

namespace unsmear {
namespace {

namespace fs = std::filesystem;

constexpr const char *result_file = "result.json", *weights_file = "weights.h5";

/// Returns the files that an earlier run says it has written.
std::vector<fs::path> earlier_files(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!fs::is_regular_file(folder / result_file)) return files;
  const auto json =
      Json::parse(read_file(folder / result_file, "result", 1ULL << 32), nullptr, false);
  if (!json.contains("files") || !json.contains("luminosity_inverse_pb")) return files;
  for (const auto& name : json["files"]) {
    const fs::path path = name.is_string() ? name.get<std::string>() : "";
    if (path.is_relative() && path.has_filename() && std::ranges::count(path, "..") == 0)
      files.push_back(path);
  }
  return files;
}

/// The names in the folder are xsec's choice and not the user's, so it replaces only its own files.
void refuse_foreign_file(const fs::path& folder, const fs::path& name,
                         const std::vector<fs::path>& earlier) {
  const bool is_own =
      name == result_file ? !earlier.empty() : std::ranges::count(earlier, name) > 0;
  if (!is_own && fs::exists(folder / name)) {
    throw InputError("'{}' is not from an earlier xsec; move it, or choose another folder",
                     (folder / name).string());
  }
}

}  // namespace

void check_cross_section_folder(const fs::path& folder, const std::vector<fs::path>& inputs,
                                const CrossSectionSpec& spec) {
  if (fs::exists(folder) && !fs::is_directory(folder)) {
    throw InputError("the output is a folder, but '{}' is a file", folder.string());
  }
  const OutputFile probe(fs::exists(folder) ? folder / result_file : folder);
  const auto earlier = earlier_files(folder);
  // An earlier result's files are replaced or removed.
  for (const auto& name : earlier) refuse_to_replace(folder / name, inputs);
  for (const std::string name : {spec.writes_events() ? spec.events_file.c_str() : "",
                                 spec.writes_weights ? weights_file : "", "histograms.root",
                                 "histograms.yoda", "model.safetensors", "corrections.safetensors",
                                 "report.html", "hepdata/submission.yaml", result_file}) {
    if (name.empty()) continue;
    refuse_to_replace(folder / name, inputs);
    refuse_foreign_file(folder, name, earlier);
  }
}

std::string write_cross_sections(const WorkUnits& work_units, const fs::path& folder,
                                 std::vector<fs::path> inputs, const Monitor& monitor) {
  XsecRecord record;
  unpack(work_units.context(), record);
  const Json card = parse_json(record.card);
  const auto spec = cross_section_from_json(card);
  check_cross_section_folder(folder, inputs, spec);
  const auto variations = planned_variations(spec);
  CrossSections& result = record.nominal;
  require_intact(work_units.size() >= variations.size());
  std::vector<VariationResult> results(variations.size());
  std::vector<bool> has_weights(variations.size()), has_event_weights(variations.size());
  for (std::size_t i = 0; i < variations.size(); ++i) {
    unpack(work_units[i], results[i]);
    require_intact(results[i].values.size() == result.values.size());
    has_weights[i] = !std::exchange(results[i].weights, {}).empty();
    has_event_weights[i] = !std::exchange(results[i].event_weights, {}).empty();
  }
  combine(spec, results, result);

  ReportContext context{spec.title, record.facts, record.warnings};
  const Monitor keeping = keeping_warnings(monitor, context.warnings);
  if (const auto unsettled = std::ranges::count(results, false, &VariationResult::is_converged);
      unsettled > 0) {
    keeping.warn(
        formatted("the reweighting did not settle in {} of the {} runs of the method; they "
                  "are used as they are",
                  unsettled, results.size()));
  }
  // No check can tell a wrong normalisation, but higher orders seldom explain a factor of three.
  if (const double ratio = result.prediction.empty() ? 1 : result.values[0] / result.prediction[0];
      ratio < 1.0 / 3 || ratio > 3) {
    keeping.warn(
        formatted("the fiducial cross section is {:.2g} times the simulation's; check the "
                  "luminosity, its unit, and each sample's normalisation",
                  ratio));
  }
  for (const auto& failure : result.verdict.failures) monitor.warn(failure.message);
  const auto report = render_report(result, context, true, monitor);

  const auto earlier = earlier_files(folder);
  OutputSet outputs(std::move(inputs));
  std::set<std::string> names;
  const auto add = [&](const std::string& name, std::string_view bytes) {
    refuse_foreign_file(folder, name, earlier);
    outputs.add(folder / name).write(bytes);
    names.insert(name);
  };
  add("report.html", report.html);
  for (const auto& [name, bytes] : report.pdfs) add("plots/" + name, bytes);
  add("histograms.root", root_histograms(result));
  add("histograms.yoda", yoda_estimates(result, spec.rivet));
  for (const auto& [name, text] :
       hepdata_submission(result, {spec.title, spec.reaction, spec.energy,
                                   spec.fiducial.empty() ? "" : json_text(card["fiducial"])})) {
    add("hepdata/" + name, text);
  }
  if (!record.model.empty()) add("model.safetensors", record.model);
  add("corrections.safetensors", record.corrections);
  std::vector<std::unique_ptr<Writer>> writers;
  std::size_t next = variations.size();
  for (const auto& [name, blocks, has_own] :
       {std::tuple{std::string(weights_file), record.weight_blocks, &has_weights},
        {spec.events_file, record.event_blocks, &has_event_weights}}) {
    if (!blocks) continue;
    writers.push_back(
        write_weighted_events(work_units, next, *blocks, spec, *has_own, folder / name, monitor));
    names.insert(name);
    next += 1 + *blocks;
  }
  Json json = parse_json(report.json);
  json["card"] = card;
  json["seed"] = record.seed;
  json["files"] = names;
  add(result_file, json_text(json) + "\n");
  for (const auto& writer : writers) writer->finish();
  outputs.commit();

  // A table or a plot of an observable that is gone would pass for part of this result.
  for (const auto& name : earlier) {
    std::error_code ignored;
    if (!names.contains(name.string())) fs::remove(folder / name, ignored);
  }
  monitor.wrote(folder, formatted("wrote '{}'; start with its report.html", folder.string()));
  return summary_text(result);
}

}  // namespace unsmear

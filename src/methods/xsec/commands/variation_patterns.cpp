#include "unsmear/xsec/commands/variation_patterns.hpp"

#include <algorithm>

#include "unsmear/base/setting.hpp"
#include "unsmear/common/given_model.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/io/reader.hpp"
#include "unsmear/xsec/card/patterns.hpp"
#include "unsmear/xsec/commands/sample_reader.hpp"

namespace unsmear {
namespace {

/// Returns the files from which a variation's key is read.
std::unique_ptr<Reader> open_varied(const CrossSectionSpec& spec, const PatternFiles::Place& place,
                                    const XsecOptions& options) {
  SampleSpec sample = place.sample == "data" ? spec.data[0] : spec.simulation;
  if (place.sample != "data" && place.sample != "simulation") {
    const auto found =
        std::ranges::find(spec.backgrounds, "backgrounds." + place.sample, &SampleSpec::name);
    if (found == spec.backgrounds.end())
      throw InputError("'{}' is not the simulation, the data or a background", place.sample);
    sample = *found;
  }
  const Setting changes(*place.changes, place.sample);
  if (const auto files = changes.find("files")) sample.files = files->texts();
  if (const auto files = changes.find("truth_files")) sample.truth_files = files->texts();
  for (auto* sources : {&sample.files, &sample.truth_files}) attach_arrays(*sources, options.run);
  const auto shared = is_model(spec.analysis)
                          ? override_reading(GivenModel(spec.analysis).analysis(), spec.overrides)
                          : read_card(options.analysis_card(spec.analysis), spec.overrides);
  const auto data = analysis_for(shared, sample).data;
  const bool reads_truth = place.key == "reweight" || place.key == "truth_weight";
  return open_events(reads_truth && !data.truth_files.empty() ? truth_sources(data) : data.files);
}

/// Returns the length of the longest list among the first events. A shorter one gives a weight of
/// NaN, which is refused.
std::size_t list_length(Reader& reader, const std::string& name) {
  const std::array names{reader.column(name).name};
  const auto batch = reader.read(names, 1000);
  if (batch.events == 0 || !batch.columns.at(names[0]).is_list())
    throw InputError("'{}' is not a list", name);
  std::size_t length = 0;
  for (std::size_t e = 0; e < batch.events; ++e)
    length = std::max(length, batch.columns.at(names[0]).count(e));
  return length;
}

}  // namespace

void expand_patterns(Json& card, const XsecOptions& options) {
  if (!card.contains("systematics")) return;
  auto nominal = card;
  nominal.erase("systematics");
  const auto spec = cross_section_from_json(nominal);
  const auto columns = [&](const PatternFiles::Place& place) {
    const auto reader = open_varied(spec, place, options);
    std::vector<std::string> names;
    std::ranges::transform(reader->schema(), std::back_inserter(names), &ColumnInfo::name);
    return names;
  };
  expand_systematics(card["systematics"],
                     {columns, [&](const PatternFiles::Place& place, const std::string& name) {
                        return list_length(*open_varied(spec, place, options), name);
                      }});
}

}  // namespace unsmear

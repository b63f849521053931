#include "unsmear/jobs/variation_patterns.hpp"

#include <algorithm>

#include "unsmear/card/card.hpp"
#include "unsmear/card/patterns.hpp"
#include "unsmear/io/reader.hpp"
#include "unsmear/jobs/given_model.hpp"
#include "unsmear/jobs/sample_reader.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/spec/settings.hpp"

namespace unsmear {
namespace {

/// The files from which a variation's key is read.
std::unique_ptr<Reader> open_varied(const CrossSectionSpec& spec,
                                    const PatternFiles::Place& place) {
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
  const auto shared = is_model(spec.analysis)
                          ? override_reading(GivenModel(spec.analysis).analysis(), spec.overrides)
                          : read_card(spec.analysis, spec.overrides);
  const auto data = analysis_for(shared, sample).data;
  const bool reads_truth = place.key == "reweight" || place.key == "truth_weight";
  return open_events(reads_truth && !data.truth_files.empty() ? truth_sources(data) : data.files);
}

/// The longest among the first events. A shorter list gives a weight of NaN, which is refused.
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

void expand_patterns(Json& card) {
  if (!card.contains("systematics")) return;
  auto nominal = card;
  nominal.erase("systematics");
  const auto spec = cross_section_from_json(nominal);
  const auto columns = [&](const PatternFiles::Place& place) {
    const auto reader = open_varied(spec, place);
    std::vector<std::string> names;
    std::ranges::transform(reader->schema(), std::back_inserter(names), &ColumnInfo::name);
    return names;
  };
  expand_systematics(card["systematics"],
                     {columns, [&](const PatternFiles::Place& place, const std::string& name) {
                        return list_length(*open_varied(spec, place), name);
                      }});
}

}  // namespace unsmear

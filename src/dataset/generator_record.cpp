#include "unsmear/dataset/generator_record.hpp"

#include <charconv>
#include <cmath>

#include <algorithm>
#include "unsmear/base/errors.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/io/reader.hpp"

namespace unsmear {

std::optional<GeneratorRecord> GeneratorRecord::of(const EventSources& sources) {
  GeneratorRecord all;
  double first = 0, first_error = 0;
  if (std::ranges::any_of(sources, [](const auto& own) { return own.arrays != nullptr; }))
    return std::nullopt;
  const auto files = files_of(sources);
  for (const auto& file : files) {
    const auto provenance = read_provenance(file);
    const auto number = [&](const char* key) {
      const auto text = provenance_of(provenance, key);
      double value = NAN;
      std::from_chars(text.data(), text.data() + text.size(), value);
      return value;
    };
    const double cross_section = number("cross_section_pb"),
                 error = number("cross_section_error_pb");
    const double weights = number("sum_of_weights");
    // Where the parameters vary, a file states no selected cross section, and has no one process.
    if (!(cross_section > 0 && weights > 0 && provenance.contains("selected_cross_section_pb"))) {
      return std::nullopt;
    }
    if (all.sum_of_weights == 0) first = cross_section, first_error = error;
    if (std::abs(cross_section - first) > 5 * std::hypot(error, first_error) + 0.01 * first) {
      throw InputError("'{}' has {:.4g} pb and '{}' has {:.4g} pb; a sample holds one process",
                       files[0].string(), first, file.string(), cross_section);
    }
    all.sum_of_weights += weights;
    all.cross_section += (cross_section - all.cross_section) * weights / all.sum_of_weights;
    all.drops_failed_events =
        all.drops_failed_events || (provenance_of(provenance, "flags") != simulated_flags &&
                                    number("selected_events") < number("generated_events"));
  }
  return all;
}

bool keeps_failed_events(const EventSources& sources) {
  const auto each = expand_sources(sources);
  for (const auto& source : each) {
    if (!source.arrays && provenance_of(read_provenance(source.path), "flags") == simulated_flags)
      return true;
    if (&source == &each.back() || open_events({source})->events() != 0) break;
  }
  return false;
}

}  // namespace unsmear

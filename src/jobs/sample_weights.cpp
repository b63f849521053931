#include "unsmear/jobs/sample_weights.hpp"

#include <bit>
#include <cmath>

#include "unsmear/base/random.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/jobs/truth_index.hpp"

namespace unsmear {
namespace {

std::string sum_of_daughters(const Analysis& analysis, const std::string& name) {
  const auto found = std::ranges::find(analysis.resonances, name, &ResonanceSpec::name);
  if (found == analysis.resonances.end()) return name;
  auto parts = found->daughters;
  for (auto& part : parts) part = sum_of_daughters(analysis, part);
  return join(parts, " + ");
}

/// Reads weights and keys. Its expressions may use the card's objects and resonances.
class SideReader {
 public:
  SideReader(const SampleSpec& spec, const Analysis& analysis,
             const std::vector<std::string>& sources, const NamedExpression& weight,
             const NamedExpression& factor)
      : reader(sources, analysis.data.unit, analysis.definitions), stream_(0) {
    for (const char letter : spec.name) stream_ = stream_.keyed(static_cast<unsigned char>(letter));
    // The weight keeps the meaning that it has in a training.
    if (!weight.text.empty()) weight_ = {weight.name, reader.bind(weight.name, weight.text)};
    auto objects = analysis.truth;
    objects.insert(objects.end(), analysis.reco.begin(), analysis.reco.end());
    reader.define(objects);
    for (const auto& resonance : analysis.resonances) {
      reader.define(
          std::array{ObjectSpec{resonance.name, sum_of_daughters(analysis, resonance.name)}});
    }
    if (!factor.text.empty()) factor_ = {factor.name, reader.bind(factor.name, factor.text)};
    for (const auto& name : spec.id.empty() ? analysis.data.join : spec.id) {
      in_context("id", [&] { ids_.push_back(reader.use(name).name); });
    }
  }

  /// Adds the next rows, and returns their columns.
  Batch read(SampleRows::Side& side) {
    Batch columns = reader.read(chunk_events);
    if (columns.events == 0) return columns;
    for (const auto& [bound, into] :
         {std::pair{&weight_, &side.weights}, {&factor_, &side.factors}}) {
      const auto values =
          *bound ? in_context(reader.in_batch((*bound)->first),
                              [&] { return evaluate_numbers((*bound)->second, columns); })
                 : std::vector(columns.events, 1.0);
      into->insert(into->end(), values.begin(), values.end());
    }
    for (std::size_t e = 0; e < columns.events; ++e) {
      Random key = ids_.empty() ? stream_.keyed(side.keys.size()) : stream_;
      for (const auto& name : ids_) {
        const Column& column = columns.columns.at(name);
        if (column.event(e).size() != 1)
          throw InputError("id: '{}' is not one number for each event", name);
        // A whole number gives the same key in any type.
        const double value = column.event(e)[0];
        const bool is_whole = value == std::floor(value) && std::abs(value) < 0x1p62;
        key = key.keyed(!column.integers.empty() && !std::isnan(value)
                            ? column.integers[column.first(e)]
                        : is_whole ? static_cast<std::int64_t>(value)
                                   : std::bit_cast<std::int64_t>(value));
      }
      side.keys.push_back(key.bits());
    }
    return columns;
  }

  BoundReader reader;

 private:
  Random stream_;
  std::optional<std::pair<std::string, Expression>> weight_, factor_;
  std::vector<std::string> ids_;
};

}  // namespace

SampleRows::SampleRows(const SampleSpec& spec, const Analysis& analysis, const std::string& weight,
                       const Monitor& monitor) {
  const bool is_joined = !analysis.data.truth_files.empty();
  SideReader of_reco(spec, analysis, analysis.data.files, {"weight", weight},
                     {"scale_factor", spec.scale_factor});
  SideReader of_truth(spec, analysis,
                      is_joined ? truth_sources(analysis.data) : analysis.data.files,
                      {is_joined ? "truth_weight" : "weight",
                       spec.truth_weight.empty() ? weight : spec.truth_weight},
                      {"reweight", spec.reweight});
  std::optional<TruthIndex> index;
  if (is_joined) index.emplace(analysis.data.join, of_truth.reader, of_reco.reader);
  // With nothing to read, a file may not know its length.
  for (auto* side : {&of_reco, &of_truth}) {
    const bool is_truth = side == &of_truth && is_joined;
    const auto& first = (is_truth ? analysis.truth : analysis.reco)[0].name;
    side->reader.bind((is_truth ? "truth." : "reco.") + first, first);
  }
  for (Batch columns; (columns = of_truth.read(truth)).events > 0;) {
    monitor.stop_if_cancelled();
    if (index) index->add(columns);
  }
  for (Batch columns; (columns = of_reco.read(reco)).events > 0;) {
    monitor.stop_if_cancelled();
    for (std::size_t e = 0; e < columns.events; ++e) {
      truth_rows.push_back(index ? index->claim(columns, e).value_or(SampleEvents::no_truth)
                                 : truth_rows.size());
    }
  }
}

}  // namespace unsmear

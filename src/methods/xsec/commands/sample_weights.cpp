#include "unsmear/xsec/commands/sample_weights.hpp"

#include <bit>
#include <cmath>

#include "unsmear/base/random.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/dataset/truth_index.hpp"

namespace unsmear {
namespace {

std::string sum_of_daughters(const Analysis& analysis, const std::string& name) {
  const auto found = std::ranges::find(analysis.resonances, name, &ResonanceSpec::name);
  if (found == analysis.resonances.end()) return name;
  auto parts = found->daughters;
  for (auto& part : parts) part = sum_of_daughters(analysis, part);
  return join(parts, " + ");
}

const std::string& truth_weight_of(const SampleSpec& spec) {
  return spec.truth_weight.empty() ? spec.weight : spec.truth_weight;
}

/// Reads weights and keys. Its factors may use the card's objects and resonances.
class LevelReader {
 public:
  LevelReader(std::span<const Weighting> weightings, const Analysis& analysis, bool is_truth,
              SampleRows::Rows& rows)
      : reader(is_truth && !analysis.data.truth_files.empty() ? truth_sources(analysis.data)
                                                              : analysis.data.files,
               analysis.data.unit, analysis.definitions),
        rows_(rows),
        stream_(0) {
    const SampleSpec& first = weightings[0].spec;
    for (const char letter : first.name)
      stream_ = stream_.keyed(static_cast<unsigned char>(letter));
    // The weight keeps the meaning that it has in a training, so it is bound before the objects.
    const bool is_joined = is_truth && !analysis.data.truth_files.empty();
    for (const auto& [spec, context] : weightings) {
      add(context, is_joined ? "truth_weight" : "weight",
          is_truth ? truth_weight_of(spec) : spec.weight, rows.weights);
    }
    auto objects = analysis.truth;
    objects.insert(objects.end(), analysis.reco.begin(), analysis.reco.end());
    reader.define(objects);
    for (const auto& resonance : analysis.resonances) {
      reader.define(
          std::array{ObjectSpec{resonance.name, sum_of_daughters(analysis, resonance.name)}});
    }
    for (const auto& [spec, context] : weightings) {
      add(context, is_truth ? "reweight" : "scale_factor",
          is_truth ? spec.reweight : spec.scale_factor, rows.factors);
    }
    for (const auto& name : first.id.empty() ? analysis.data.join : first.id) {
      in_context("id", [&] { ids_.push_back(reader.use(name).name); });
    }
  }

  /// Appends the next rows, and returns their columns.
  Batch read() {
    Batch columns = reader.read(chunk_events);
    if (columns.events == 0) return columns;
    for (const auto& [where, expression, into] : bound_) {
      const auto values =
          in_context(reader.in_batch(where), [&] { return evaluate_numbers(expression, columns); });
      into->insert(into->end(), values.begin(), values.end());
    }
    for (std::size_t e = 0; e < columns.events; ++e) {
      Random key = ids_.empty() ? stream_.keyed(rows_.keys.size()) : stream_;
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
      rows_.keys.push_back(key.bits());
    }
    return columns;
  }

  BoundReader reader;

 private:
  struct Bound {
    std::string where;
    Expression expression;
    std::vector<double>* into;
  };

  void add(const std::string& context, const char* key, const std::string& text,
           SampleRows::Values& values) {
    const auto [entry, is_new] = values.try_emplace(text);
    if (!is_new) return;
    const std::string where = context.empty() ? key : context + ": " + key;
    bound_.push_back(
        {where, text.empty() ? Expression::constant(1) : reader.bind(where, text), &entry->second});
  }

  SampleRows::Rows& rows_;
  Random stream_;
  std::vector<Bound> bound_;
  std::vector<std::string> ids_;
};

}  // namespace

SampleRows::SampleRows(std::span<const Weighting> weightings, const Analysis& analysis,
                       const Monitor& monitor) {
  const bool is_joined = !analysis.data.truth_files.empty();
  const bool has_reco = weightings[0].spec.role != SampleSpec::Role::prediction;
  LevelReader of_reco(weightings, analysis, false, reco);
  LevelReader of_truth(weightings, analysis, true, truth);
  std::optional<TruthIndex> index;
  if (is_joined) index.emplace(analysis.data.join, of_truth.reader, of_reco.reader);
  // With nothing to read, a file may not know its length.
  for (auto* level : {&of_reco, &of_truth}) {
    const bool is_truth = !has_reco || (level == &of_truth && is_joined);
    const auto& first = (is_truth ? analysis.truth : analysis.reco)[0].name;
    level->reader.bind((is_truth ? "truth." : "reco.") + first, first);
  }
  for (Batch columns; (columns = of_truth.read()).events > 0;) {
    monitor.stop_if_cancelled();
    if (index) index->add(columns);
  }
  for (Batch columns; has_reco && (columns = of_reco.read()).events > 0;) {
    monitor.stop_if_cancelled();
    for (std::size_t e = 0; e < columns.events; ++e) {
      truth_rows.push_back(index ? index->claim(columns, e).value_or(Dataset::no_truth)
                                 : truth_rows.size());
    }
  }
}

SampleRows::Weights SampleRows::weights(const SampleSpec& spec) const {
  return {reco.weights.at(spec.weight), reco.factors.at(spec.scale_factor),
          truth.weights.at(truth_weight_of(spec)), truth.factors.at(spec.reweight)};
}

}  // namespace unsmear

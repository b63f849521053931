#include "unsmear/xsec/commands/sample_reader.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "unsmear/config/card.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/dataset/generator_record.hpp"
#include "unsmear/dataset/input_checks.hpp"
#include "unsmear/dataset/setup.hpp"

namespace unsmear {
namespace {

using Role = SampleSpec::Role;

/// So many numbers of the variations are read at once, and as many are kept.
constexpr std::size_t numbers_in_memory = 1 << 25;

/// The usable events of a source, and their rows in its files.
struct UsableEvents {
  explicit UsableEvents(EventReader& source) {
    while (const auto chunk = source.next()) {
      objects.append(chunk->objects);
      for (const auto event : chunk->usable) rows.push_back(chunk->first + event);
      source.show_progress();
    }
  }

  Batch objects;
  Indices rows;
};

/// Returns the generator's weight, unless the card names it.
std::string weight_of(const SampleSpec& spec, const Analysis& analysis, bool is_recorded,
                      const Monitor& monitor) {
  if (!spec.weight.empty()) return spec.weight;
  if (spec.role != Role::data && !analysis.data.weight.empty()) return analysis.data.weight;
  if (open_events(spec.files)->find("weight") == nullptr) return "";
  if (is_recorded && spec.role != Role::data) return "weight";
  monitor.warn(
      formatted("the column 'weight' is not used; set {0}.weight = \"weight\" to use it, "
                "or {0}.weight = 1",
                spec.name));
  return "";
}

double finite_weight(double weight, std::size_t row) {
  if (!std::isfinite(weight)) throw InputError("the weight of row {} is {}", row, weight);
  return weight;
}

/// Returns the expected events for each unit of the generator's weight, or nothing where that is
/// not known.
std::optional<double> normalisation(const SampleSpec& spec,
                                    const std::optional<GeneratorRecord>& record,
                                    const SampleRows::Weights& rows,
                                    std::span<const std::int64_t> selected, double luminosity) {
  if (spec.role == Role::data) return 1;
  double sum = 0;
  if (spec.events) {
    for (const auto row : selected) sum += rows.reco[row];
  } else if (!spec.cross_section && !record) {
    if (spec.role == Role::background || spec.sum_of_weights) {
      throw InputError("its files do not state a cross section; give cross_section_pb or events");
    }
    return std::nullopt;
  } else if (spec.sum_of_weights || record) {
    sum = spec.sum_of_weights ? *spec.sum_of_weights : record->sum_of_weights;
  } else {
    for (std::size_t row = 0; row < rows.truth.size(); ++row) {
      sum += finite_weight(rows.truth[row], row);
    }
  }
  if (!(sum > 0)) throw InputError("its weights add up to {}, so it cannot be normalised", sum);
  if (spec.events) return *spec.events / sum;
  return (spec.cross_section ? *spec.cross_section : record->cross_section) * luminosity / sum;
}

/// Refuses a typical pT in another unit than `first`, which is the simulation's, as that is read
/// first.
void check_unit_against_simulation(std::optional<double> pt, std::optional<double>& first) {
  if (!first) first = pt;
  if (!pt || !differ_in_unit(*pt, *first)) return;
  throw InputError(
      "the typical pT is {0:.3g} GeV here but {1:.3g} GeV in the simulation; if these files are in "
      "{2}, give them set = [\"data.unit={2}\"]",
      *pt, *first, *pt > *first ? "MeV" : "GeV");
}

std::string context_of(const VariationSpec& variation) {
  return "systematics." + variation.source + "." + variation.member;
}

}  // namespace

/// What a sample's files hold apart from weights.
struct SampleReader::Selection {
  SampleSpec spec;
  Analysis analysis;
  std::optional<GeneratorRecord> record;
  std::shared_ptr<const Dataset> events;
  Indices generated;  ///< The file's row of each true event.
  std::size_t rows = 0;

  [[nodiscard]] EventSample weighted(const SampleSpec& own, const SampleRows& all,
                                     double luminosity) const {
    const auto weights = all.weights(own);
    const auto scale = normalisation(own, record, weights, events->file_rows, luminosity);
    EventSample sample{
        own.name, events, {}, {}, scale.has_value(), own.role == Role::background && !own.events};
    for (const auto row : generated) {
      sample.truth_weights.push_back(
          finite_weight(scale.value_or(1) * weights.truth[row] * weights.reweights[row], row));
    }
    for (std::size_t e = 0; e < events->file_rows.size(); ++e) {
      const auto row = static_cast<std::size_t>(events->file_rows[e]);
      const std::size_t truth_row = all.truth_rows[row];
      double factor = truth_row != Dataset::no_truth ? weights.reweights[truth_row] : 1;
      // A fake has no truth for `reweight` to read.
      if (own.has_truth() && events->truth_of[e] == Dataset::no_truth && std::isnan(factor))
        factor = 1;
      sample.weights.push_back(finite_weight(
          scale.value_or(1) * weights.reco[row] * weights.scale_factors[row] * factor, row));
    }
    return sample;
  }
};

SampleReader::SampleReader(Analysis analysis, double luminosity, const std::optional<Model>& model)
    : analysis_(std::move(analysis)), luminosity_(luminosity) {
  if (!model) return;
  truth_ = model->truth_schema();
  reco_ = model->reco_schema();
}

EventSample SampleReader::read(const SampleSpec& spec, const Monitor& monitor) {
  return in_context(spec.name, [&] { return read_unnamed(spec, speaking_of(spec.name, monitor)); });
}

Analysis analysis_for(const Analysis& shared, const SampleSpec& spec) {
  Analysis analysis = override_reading(shared, spec.overrides);
  auto& data = analysis.data;
  data.files = spec.files;
  if (!spec.truth_files.empty() || !spec.has_truth() || spec.role == Role::prediction) {
    data.truth_files = spec.truth_files;
  } else if (!std::ranges::all_of(data.truth_files,
                                  [](const auto& file) { return file.name.starts_with(':'); })) {
    throw InputError("the analysis reads its truth from other files; give truth_files");
  }
  if (!data.truth_files.empty() && data.join.empty()) {
    throw InputError(
        "truth_files needs the analysis's data.join, the columns that identify an event");
  }
  if (spec.role == Role::prediction) {
    // Its files may come straight from a generator.
    data.join.clear();
    analysis.reco = analysis.truth;
  }
  return analysis;
}

void SampleReader::check_weighting(const SampleSpec& spec, const Selection& selection) const {
  // A variation whose setting is passed over would give an uncertainty of 0.
  refuse_unread_settings(
      "xsec", analysis_, spec.overrides, {"observables", "slices"},
      std::array{spec.weight, spec.truth_weight, spec.reweight, spec.scale_factor});
  if (selection.analysis.data.truth_files.empty() && !spec.truth_weight.empty()) {
    throw InputError("truth_weight is for a truth in other files or trees; give weight");
  }
  if (spec.role == Role::background && !analysis_.data.truth_files.empty() && !selection.record &&
      spec.cross_section && !spec.sum_of_weights) {
    throw InputError("its reco tree need not hold all generated events; give sum_of_weights");
  }
}

EventSample SampleReader::read_unnamed(SampleSpec spec, const Monitor& monitor) {
  Selection selection{spec, analysis_for(analysis_, spec)};
  Analysis analysis = selection.analysis;
  auto& data = analysis.data;
  check_files_share_unit(analysis);
  auto& record = selection.record;
  if (spec.role != Role::data) record = GeneratorRecord::of(spec.files);
  check_weighting(spec, selection);
  if (spec.has_truth() && record && record->drops_failed_events && data.truth_files.empty()) {
    throw InputError(
        "its events that fail the selection were dropped, but the {} needs them; "
        "simulate with keep_failed = true",
        spec.role == Role::prediction ? "prediction" : "efficiency");
  }
  spec.weight = weight_of(spec, analysis, record.has_value(), monitor);
  const SampleRows rows(std::array{Weighting{spec}}, analysis, monitor);
  selection.rows = std::max(rows.truth.keys.size(), rows.reco.keys.size());

  Analysis of_truth = analysis;
  if (!data.truth_files.empty()) of_truth.data.files = truth_sources(data);
  for (auto* own : {&data, &of_truth.data}) {
    own->weight.clear();
    own->keep.clear();
    own->truth_files.clear();
  }
  auto events = std::make_shared<Dataset>();
  if (spec.role != Role::prediction) {
    EventReader source(analysis, EventReader::Levels::given, EventReader::Weight::required,
                       monitor);
    const UsableEvents selected(source);
    source.summarise();
    check_unit_against_simulation(typical_pt(analysis.reco, selected.objects), reco_pt_);
    if (!reco_) reco_ = EventSchema::fitting(analysis, analysis.reco, selected.objects);
    if (spec.role == Role::data || spec.role == Role::pseudo_data) data_unit_ = source.unit();
    events->reco = {*reco_, reco_->pack(selected.objects)};
    events->file_rows.assign(selected.rows.begin(), selected.rows.end());
  }
  Indices truth_indices(rows.truth.keys.size(), Dataset::no_truth);
  if (spec.has_truth()) {
    EventReader source(of_truth, EventReader::Levels::sampled, EventReader::Weight::required,
                       monitor);
    const UsableEvents generated(source);
    source.summarise("they have no truth, and count as fakes where they are selected");
    check_unit_against_simulation(typical_pt(analysis.truth, generated.objects), truth_pt_);
    if (!truth_) truth_ = EventSchema::fitting(analysis, analysis.truth, generated.objects);
    if (outputs_.empty()) outputs_ = source.output_columns(*truth_);
    events->truth = {*truth_, truth_->pack(generated.objects)};
    selection.generated = generated.rows;
    for (const auto row : generated.rows) {
      truth_indices[row] = events->truth.keys.size();
      events->truth.keys.push_back(rows.truth.keys[row]);
    }
  }
  for (const auto row : events->file_rows) {
    const std::size_t truth_row = rows.truth_rows[row];
    events->truth_of.push_back(truth_row != Dataset::no_truth ? truth_indices[truth_row]
                                                              : truth_row);
    events->reco.keys.push_back(rows.reco.keys[row]);
  }
  const auto nominal = nominal_.find(spec.name);
  const bool is_known = nominal != nominal_.end() && *nominal->second->events == *events;
  selection.events = is_known ? nominal->second->events : events;
  auto sample = selection.weighted(spec, rows, luminosity_);

  if (const std::set keys(events->reco.keys.begin(), events->reco.keys.end());
      keys.size() < events->reco.keys.size()) {
    // So few independent events leave no covariance to speak of.
    if (keys.size() < std::min<std::size_t>(100, events->reco.keys.size() / 10)) {
      throw InputError(
          "its {} selected rows have only {} ids; id needs columns that together identify an "
          "event, such as [\"run\", \"event\"]",
          events->reco.keys.size(), keys.size());
    }
    monitor.warn(formatted("{} selected rows have only {} ids; rows of one id fluctuate together",
                           events->reco.keys.size(), keys.size()));
  }
  if (spec.role == Role::simulation) {
    const auto pairs = sample.paired();
    if (!data.unit) check_unit(pairs);
    check_pairing(analysis, pairs);
  }
  nominal_.try_emplace(spec.name, std::make_shared<Selection>(std::move(selection)));
  return sample;
}

bool SampleReader::has_nominal_events(const SampleSpec& spec) const {
  const auto events_of = [](const SampleSpec& own) {
    return std::tie(own.files, own.truth_files, own.overrides, own.id);
  };
  return events_of(spec) == events_of(nominal_.at(spec.name)->spec);
}

std::vector<EventSample> SampleReader::reweighted(std::vector<Weighting> weightings,
                                                  const Monitor& monitor) const {
  const Selection& selection = *nominal_.at(weightings[0].spec.name);

  // The nominal sample has given any warning about the default weight.
  SampleSpec plain = selection.spec;
  plain.weight.clear();
  const auto usual = weight_of(plain, selection.analysis, selection.record.has_value(), {});
  for (auto& [spec, context] : weightings) {
    in_context(context, [&] { check_weighting(spec, selection); });
    if (spec.weight.empty()) spec.weight = usual;
  }
  const SampleRows rows(weightings, selection.analysis, monitor);
  if (std::max(rows.truth.keys.size(), rows.reco.keys.size()) != selection.rows)
    throw InputError("{}: its files have changed while they were read", selection.spec.name);
  std::vector<EventSample> samples;
  samples.reserve(weightings.size());
  for (const auto& [spec, context] : weightings) {
    samples.push_back(
        in_context(context, [&] { return selection.weighted(spec, rows, luminosity_); }));
  }
  return samples;
}

const Dataset& SampleReader::nominal_events(const std::string& name) const {
  return *nominal_.at(name)->events;
}

std::size_t SampleReader::nominal_rows(const std::string& name) const {
  return nominal_.at(name)->rows;
}

void add_to(Fingerprint& fingerprint, const EventSample& sample) {
  const Dataset& events = *sample.events;
  fingerprint.add(events.reco.values)
      .add(events.reco.keys)
      .add(events.truth.values)
      .add(events.truth_of);
  fingerprint.add(sample.weights).add(sample.truth_weights);
}

VariedSamples::VariedSamples(SampleReader reader, std::span<const VariationSpec> variations,
                             Fingerprint& fingerprint, const Monitor& monitor)
    : reader_(std::move(reader)), quiet_{.cancelled = monitor.cancelled} {
  std::size_t room = numbers_in_memory;
  while (!variations.empty()) {
    auto group = read(variations.first(group_size(variations)), without_notes(monitor));
    for (std::size_t i = 0; i < group.size(); ++i) {
      std::size_t numbers = 0;
      for (const auto& sample : group[i]) {
        numbers += sample.weights.size() + sample.truth_weights.size();
        if (sample.events.get() == &reader_.nominal_events(sample.name)) {
          fingerprint.add(sample.weights).add(sample.truth_weights);
        } else {
          numbers += sample.events->reco.values.size() + sample.events->truth.values.size();
          add_to(fingerprint, sample);
        }
      }
      if (numbers > room) continue;
      room -= numbers;
      kept_[variations[i].name()] = std::move(group[i]);
    }
    variations = variations.subspan(group.size());
  }
}

std::size_t VariedSamples::group_size(std::span<const VariationSpec> variations) const {
  std::size_t count = 0, numbers = 0;
  for (; count < variations.size(); ++count) {
    for (const auto& spec : variations[count].samples) {
      // A row has up to two varied expressions, and gives up to two weights.
      numbers += reader_.has_nominal_events(spec) ? 4 * reader_.nominal_rows(spec.name)
                                                  : numbers_in_memory;
    }
    if (numbers > numbers_in_memory) break;
  }
  return std::max<std::size_t>(count, 1);
}

std::vector<std::vector<EventSample>> VariedSamples::read(std::span<const VariationSpec> variations,
                                                          const Monitor& monitor) const {
  struct Pass {
    std::vector<Weighting> weightings;
    std::vector<EventSample*> into;
  };
  std::map<std::string, Pass> passes;
  std::vector<std::vector<EventSample>> all(variations.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto& variation = variations[i];
    all[i].resize(variation.samples.size());
    for (std::size_t k = 0; k < all[i].size(); ++k) {
      const auto& spec = variation.samples[k];
      if (reader_.has_nominal_events(spec)) {
        auto& pass = passes[spec.name];
        pass.weightings.push_back({spec, formatted("{}: {}", context_of(variation), spec.name)});
        pass.into.push_back(&all[i][k]);
      } else {
        all[i][k] = in_context(context_of(variation), [&] {
          return SampleReader(reader_).read(spec, speaking_of(variation.name(), monitor));
        });
      }
    }
  }
  for (auto& [name, pass] : passes) {
    auto samples = reader_.reweighted(std::move(pass.weightings), monitor);
    for (std::size_t i = 0; i < samples.size(); ++i) *pass.into[i] = std::move(samples[i]);
  }
  return all;
}

std::vector<EventSample> VariedSamples::operator()(const VariationSpec& variation) const {
  const auto found = kept_.find(variation.name());
  return found != kept_.end() ? found->second : read({&variation, 1}, quiet_)[0];
}

}  // namespace unsmear

#include "unsmear/jobs/sample_reader.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "unsmear/card/card.hpp"
#include "unsmear/card/unread_settings.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/generator_record.hpp"
#include "unsmear/jobs/input_checks.hpp"
#include "unsmear/jobs/monitors.hpp"
#include "unsmear/jobs/pairing_check.hpp"
#include "unsmear/jobs/sample_weights.hpp"
#include "unsmear/jobs/setup.hpp"

namespace unsmear {
namespace {

using Role = SampleSpec::Role;

/// The usable events of a source, and their rows in its files.
struct UsableEvents {
  explicit UsableEvents(EventSource& source) {
    while (const auto chunk = source.next()) {
      objects.append(chunk->objects);
      for (const auto event : chunk->usable) rows.push_back(chunk->first + event);
      source.show_progress();
    }
    source.summarise();
  }

  Batch objects;
  Indices rows;
};

/// The generator's weight, unless the card names it.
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

/// Expected events for each unit of the generator's weight. Nothing where that is not known.
std::optional<double> normalisation(const SampleSpec& spec,
                                    const std::optional<GeneratorRecord>& record,
                                    const SampleRows& rows, const Indices& selected,
                                    double luminosity) {
  if (spec.role == Role::data) return 1;
  double sum = 0;
  if (spec.events) {
    for (const auto row : selected) sum += rows.reco.weights[row];
  } else if (!spec.cross_section && !record) {
    if (spec.role == Role::background || spec.sum_of_weights) {
      throw InputError("its files do not state a cross section; give cross_section_pb or events");
    }
    return std::nullopt;
  } else if (spec.sum_of_weights || record) {
    sum = spec.sum_of_weights ? *spec.sum_of_weights : record->sum_of_weights;
  } else {
    for (std::size_t row = 0; row < rows.truth.weights.size(); ++row) {
      sum += finite_weight(rows.truth.weights[row], row);
    }
  }
  if (!(sum > 0)) throw InputError("its weights add up to {}, so it cannot be normalised", sum);
  if (spec.events) return *spec.events / sum;
  return (spec.cross_section ? *spec.cross_section : record->cross_section) * luminosity / sum;
}

}  // namespace

SampleReader::SampleReader(Analysis analysis, double luminosity,
                           std::optional<std::pair<Side, Side>> sides)
    : analysis_(std::move(analysis)), luminosity_(luminosity) {
  if (sides) std::tie(truth_, reco_) = *sides;
}

EventSample SampleReader::read(const SampleSpec& spec, const Monitor& monitor) {
  return in_context(spec.name, [&] { return read_unnamed(spec, speaking_of(spec.name, monitor)); });
}

void SampleReader::check_unit_against_simulation(std::optional<double> pt) {
  if (!reco_pt_) reco_pt_ = pt;
  if (!pt || !differ_in_unit(*pt, *reco_pt_)) return;
  throw InputError(
      "the typical pT is {0:.3g} GeV here but {1:.3g} GeV in the simulation; if these files are in "
      "{2}, give them set = [\"data.unit={2}\"]",
      *pt, *reco_pt_, *pt > *reco_pt_ ? "MeV" : "GeV");
}

EventSample SampleReader::read_unnamed(const SampleSpec& spec, const Monitor& monitor) {
  Analysis analysis = override_reading(analysis_, spec.overrides);
  // A variation whose setting is passed over would give an uncertainty of 0.
  refuse_unread_settings(
      "xsec", analysis_, spec.overrides, {"observables", "slices"},
      std::array{spec.weight, spec.truth_weight, spec.reweight, spec.scale_factor});
  auto& data = analysis.data;
  data.files = spec.files;
  if (!spec.truth_files.empty() || !spec.has_truth()) {
    data.truth_files = spec.truth_files;
  } else if (!std::ranges::all_of(data.truth_files,
                                  [](const auto& file) { return file.starts_with(':'); })) {
    throw InputError("the analysis reads its truth from other files; give truth_files");
  }
  if (!data.truth_files.empty() && data.join.empty()) {
    throw InputError(
        "truth_files needs the analysis's data.join, the columns that identify an event");
  }
  if (data.truth_files.empty() && !spec.truth_weight.empty()) {
    throw InputError("truth_weight is for a truth in other files or trees; give weight");
  }
  check_files_share_unit(analysis);
  const auto record = spec.role == Role::data ? std::nullopt : GeneratorRecord::of(spec.files);
  if (spec.has_truth() && record && record->drops_failed_events && data.truth_files.empty()) {
    throw InputError(
        "its events that fail the selection were dropped, but the efficiency needs them; "
        "simulate with keep_failed = true");
  }
  if (spec.role == Role::background && !analysis_.data.truth_files.empty() && !record &&
      spec.cross_section && !spec.sum_of_weights) {
    throw InputError("its reco tree need not hold all generated events; give sum_of_weights");
  }
  const SampleRows rows(spec, analysis, weight_of(spec, analysis, record.has_value(), monitor),
                        monitor);

  Analysis of_truth = analysis;
  if (!data.truth_files.empty()) of_truth.data.files = truth_sources(data);
  for (auto* own : {&data, &of_truth.data}) {
    own->weight.clear();
    own->keep.clear();
    own->truth_files.clear();
  }
  EventSource reco_source(analysis, EventSource::Sides::reco, EventSource::Weight::required,
                          monitor);
  const UsableEvents selected(reco_source);
  check_unit_against_simulation(typical_pt(analysis.reco, selected.objects));
  if (!reco_) reco_ = Side::fitting(analysis.reco, selected.objects);
  if (spec.role == Role::data || spec.role == Role::pseudo_data) data_unit_ = reco_source.unit();
  const auto scale = normalisation(spec, record, rows, selected.rows, luminosity_);

  auto events = std::make_shared<SampleEvents>(reco_->pack(selected.objects));
  EventSample sample{
      spec.name, events, {}, {}, scale.has_value(), spec.role == Role::background && !spec.events};
  Indices truth_places(rows.truth.keys.size(), SampleEvents::no_truth);
  if (spec.has_truth()) {
    EventSource source(of_truth, EventSource::Sides::truth, EventSource::Weight::required, monitor);
    const UsableEvents generated(source);
    if (!truth_) truth_ = Side::fitting(analysis.truth, generated.objects);
    if (outputs_.empty()) outputs_ = source.output_columns(*truth_);
    events->truth_rows = truth_->pack(generated.objects);
    for (const auto row : generated.rows) {
      truth_places[row] = events->truth_keys.size();
      events->truth_keys.push_back(rows.truth.keys[row]);
      sample.truth_weights.push_back(finite_weight(
          scale.value_or(1) * rows.truth.weights[row] * rows.truth.factors[row], row));
    }
  }
  for (const auto row : selected.rows) {
    const std::size_t truth_row = rows.truth_rows[row];
    const bool has_row = truth_row != SampleEvents::no_truth;
    events->truth_of.push_back(has_row ? truth_places[truth_row] : truth_row);
    events->reco_keys.push_back(rows.reco.keys[row]);
    events->file_rows.push_back(static_cast<std::int64_t>(row));
    double factor = has_row ? rows.truth.factors[truth_row] : 1;
    // A fake has no truth for `reweight` to read.
    if (spec.has_truth() && events->truth_of.back() == SampleEvents::no_truth && std::isnan(factor))
      factor = 1;
    sample.weights.push_back(finite_weight(
        scale.value_or(1) * rows.reco.weights[row] * rows.reco.factors[row] * factor, row));
  }
  if (const std::set keys(events->reco_keys.begin(), events->reco_keys.end());
      keys.size() < events->reco_keys.size()) {
    monitor.warn(formatted("{} selected rows have only {} ids; rows of one id fluctuate together",
                           events->reco_keys.size(), keys.size()));
  }
  if (spec.role == Role::simulation) {
    const auto pairs = sample.paired(*truth_, *reco_, sample.weights);
    if (!data.unit) check_unit(pairs);
    check_pairing(analysis, pairs);
  }
  return sample;
}

Variations::Variations(SampleReader reader, const MeasuredSamples& nominal, const Monitor& monitor)
    : reader_(std::move(reader)), quiet_{.cancelled = monitor.cancelled} {
  nominal_[nominal.simulation.name] = nominal.simulation.events;
  for (const auto* group : {&nominal.data, &nominal.backgrounds}) {
    for (const auto& sample : *group) nominal_[sample.name] = sample.events;
  }
}

std::vector<EventSample> Variations::read(const VariationSpec& variation,
                                          const Monitor& monitor) const {
  SampleReader reader = reader_;
  std::vector<EventSample> samples(variation.samples.size());
  in_context("systematics." + variation.source + "." + variation.direction, [&] {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      samples[i] = reader.read(variation.samples[i], monitor);
    }
  });
  return samples;
}

std::vector<EventSample> Variations::add(const VariationSpec& variation, const Monitor& monitor) {
  auto samples = read(variation, without_notes(speaking_of(variation.name(), monitor)));
  std::size_t values = 0;
  for (auto& sample : samples) {
    values += sample.weights.size() + sample.truth_weights.size();
    if (const auto nominal = nominal_.find(sample.name);
        nominal != nominal_.end() && *nominal->second == *sample.events) {
      sample.events = nominal->second;
    } else {
      values += sample.events->reco_rows.size() + sample.events->truth_rows.size();
    }
  }
  if (values <= room_) {
    room_ -= values;
    kept_[variation.name()] = samples;
  }
  return samples;
}

std::vector<EventSample> Variations::operator()(const VariationSpec& variation) const {
  const auto found = kept_.find(variation.name());
  return found != kept_.end() ? found->second : read(variation, quiet_);
}

}  // namespace unsmear

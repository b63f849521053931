#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/common/training.hpp"
#include "unsmear/dataset/corrupt_events.hpp"
#include "unsmear/dataset/draft/resonances.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/dataset/input_checks.hpp"
#include "unsmear/event/repeated_events.hpp"
#include "unsmear/unfold/method.hpp"

#include "unsmear/event/sample_cuts.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/unfold/k_folds.hpp"
#include "unsmear/unfold/observables.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {
namespace {

constexpr double min_events = 10;
constexpr double few_events = 2000;

/// The coordinates are fitted to a random part of the events, with at most about this many values.
constexpr std::size_t max_surveyed = 10'000'000;

Dataset survey(const Analysis& analysis, EventReader& source, const Monitor& monitor) {
  Chunk kept;
  std::vector<double> lots;
  double share = 1;
  Random random(0);
  while (auto chunk = source.next()) {
    kept.objects.append(chunk->objects);
    for (const auto event : chunk->usable) {
      kept.weights.push_back(chunk->weights[event]);
      lots.push_back(random.uniform());
    }
    std::size_t values = 0;
    for (const auto& [name, column] : kept.objects.columns) values += column.values.size();
    source.show_progress();
    if (values > max_surveyed) share *= 0.7;
    if (share == 1) continue;

    Indices rows;
    for (std::size_t i = 0; i < lots.size(); ++i) {
      if (lots[i] >= share) continue;
      lots[rows.size()] = lots[i];
      kept.weights[rows.size()] = kept.weights[i];
      rows.push_back(i);
    }
    lots.resize(rows.size());
    kept.weights.resize(rows.size());
    kept.objects = kept.objects.take(rows);
  }
  source.summarise();
  const double effective = effective_events(kept.weights) / share;
  if (std::round(effective) < min_events) {
    throw InputError(
        "the {} usable events are worth {:.0f} unweighted ones; training needs at least {}",
        source.cut_flow().passed(), effective, min_events);
  }
  if (effective < few_events) {
    monitor.warn(formatted(
        "the events are worth only {:.0f} unweighted ones; a model needs thousands to be trusted",
        effective));
  }
  const auto table_of = [&](Level level) {
    const auto schema = EventSchema::fitting(analysis, analysis.objects(level), kept.objects);
    return EventTable{schema, schema.pack(kept.objects)};
  };
  return {table_of(Level::truth), table_of(Level::reco), std::move(kept.weights),
          analysis.sampled_level()};
}

void announce_copies(const Indices& firsts, const Monitor& monitor) {
  if (firsts.empty()) return;
  std::size_t events = 0;
  for (std::size_t row = 0; row < firsts.size(); ++row) events += firsts[row] == row ? 1 : 0;
  const bool are_few = static_cast<double>(events) < few_events;
  (are_few ? monitor.warn : monitor.note)(formatted(
      "the {} rows repeat {} different truth events, each of which is held out for validation as "
      "a whole or not at all{}",
      firsts.size(), events, are_few ? "; a model needs thousands to be trusted" : ""));
}

/// A −999 that is too common to be corrupt comes back in the samples, where it spoils any mean.
void announce_point_masses(const Dataset& sample, const Monitor& monitor) {
  const EventSchema& schema = sample.sampled().schema;
  const auto firsts = first_copies(schema, sample.sampled().values);
  EventTable distinct{schema};
  for (std::size_t e = 0; e < sample.size(); ++e) {
    if (firsts.empty() || firsts[e] == e) distinct.add(sample.sampled()[e]);
  }
  std::vector<std::string> names;
  for (const auto& own : find_sentinels(schema, distinct.values))
    names.push_back(sentinel_name(schema, own));
  if (names.empty()) return;
  monitor.note("these exact values are common, and samples will take them too: " + join(names));
}

/// A reconstruction builds its events from their decay chains, and would smear any peak that those
/// lack. So this adds the resonances that the events show to the card, and fits the coordinates
/// again.
void complete_chains(Analysis& analysis, const Dataset& sample, Coordinates& coordinates,
                     const Monitor& monitor) {
  const auto found = unnamed_resonances(analysis, sample);
  if (found.empty()) return;
  Analysis completed = analysis;
  std::vector<std::string> texts;
  for (const auto& own : found) {
    completed.resonances.push_back(own);
    texts.push_back(formatted("{} = {}", own.name, join(own.daughters, " + ")));
  }
  try {
    coordinates = fit_coordinates(completed, sample);
  } catch (const InputError& error) {
    return monitor.warn(formatted("the narrow peaks of {} will come out too wide, as {}",
                                  join(texts), error.what()));
  }
  analysis.resonances = std::move(completed.resonances);
  monitor.note("these sums have narrow peaks, and are added to [resonances]: " + join(texts));
}

/// Refuses before the training what `unfold` would refuse after it.
void check_kept_columns(const Analysis& analysis, std::span<const OutputColumn> outputs,
                        const Monitor& monitor) {
  if (analysis.data.keep.empty()) return;
  const EventReader finds_them(analysis, EventReader::Levels::given, EventReader::Weight::required,
                               monitor);
  std::vector<std::string> written;
  written.reserve(outputs.size());
  for (const auto& output : outputs) written.push_back(output.info.name);
  // A file may spell a name otherwise than the card does.
  DataSpec data = analysis.data;
  std::ranges::transform(finds_them.kept(), data.keep.begin(), &ColumnInfo::name);
  check_kept_names(data, std::move(written));
}

}  // namespace

std::string train_sampler_model(Analysis analysis, const TrainOptions& options,
                                const Monitor& monitor, SamplerTraining& training) {
  // The files are read twice, so that memory holds the events only as the flow takes them.
  EventReader first_pass(analysis, EventReader::Levels::both, EventReader::Weight::required,
                         monitor);
  auto sample = survey(analysis, first_pass, monitor);
  if (!analysis.data.unit) check_unit(sample);
  CorruptEvents corrupt(analysis, sample);
  // A copy removes these, since the second pass counts the events.
  CorruptEvents{corrupt}.remove_from(sample);
  const EventKeys truth_keys(sample.truth.schema, sample.truth.values);
  learn_limits(analysis, sample);
  check_pairing(analysis, sample);
  announce_point_masses(sample, monitor);
  auto coordinates = training.coordinates(analysis, sample);
  if (coordinates.is_reconstructed) complete_chains(analysis, sample, coordinates, monitor);
  sample = sample.blank();

  const Observables checked_before_training(analysis, coordinates);
  auto outputs = first_pass.output_columns(coordinates.sampled);
  check_kept_columns(analysis, outputs, monitor);
  training.check_selection(analysis, coordinates, first_pass, monitor);
  // A generator reads no file whose unit its output could follow.
  if (analysis.task == Task::generate) analysis.data.unit = first_pass.unit();

  TrainingSet set(coordinates, first_pass.cut_flow().passed());
  std::string leading_events, folds;
  std::vector<std::uint64_t> keys;
  EventReader second_pass(analysis, EventReader::Levels::both, EventReader::Weight::required,
                          monitor);
  while (const auto chunk = second_pass.next()) {
    auto batch = second_pass.rows_of(*chunk, sample.truth.schema, sample.reco.schema);
    if (set.weights.empty()) {
      leading_events = leading_events_fingerprint(batch.sampled().schema, batch.sampled().values);
      folds = leading_folds(batch.numbers, analysis.training.k_folds.value_or(1));
    }
    corrupt.remove_from(batch);
    truth_keys.append(batch.truth.values, keys);
    set.add(coordinates, batch, analysis.training.seed);
    training.see(coordinates, batch, analysis.training.seed);
    monitor.progress(
        {"preparing", second_pass.cut_flow().events(), first_pass.cut_flow().events()});
  }
  if (const auto note = corrupt.note()) monitor.warn(*note);
  set.first_copies = first_copies(keys);
  announce_copies(set.first_copies, monitor);
  const double effective = effective_events(set.weights);
  monitor.note(
      formatted("training on {} events", set.weights.size()) +
      (second_pass.is_weighted() ? formatted(", worth {:.0f} unweighted ones", effective) : ""));

  const std::size_t events = set.weights.size();
  const auto fit = fit_options(options, analysis, set.fingerprint(), monitor);
  ModelParts model = analysis.training.k_folds
                         ? train_k_folds(analysis, coordinates, std::move(set), fit, training)
                         : train_unfolding(analysis, coordinates, set, fit, training);
  model.outputs = std::move(outputs);
  model.provenance = training_provenance(options, analysis, events, leading_events);
  if (!folds.empty()) model.provenance["leading_folds"] = folds;
  return Model(std::move(model)).serialise();
}

}  // namespace unsmear

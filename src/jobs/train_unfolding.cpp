#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/events/corrupt_events.hpp"
#include "unsmear/events/repeated_events.hpp"
#include "unsmear/events/sample_cuts.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/fingerprints.hpp"
#include "unsmear/jobs/input_checks.hpp"
#include "unsmear/jobs/pairing_check.hpp"
#include "unsmear/jobs/training.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/spec/card_sides.hpp"
#include "unsmear/unfold/baselines.hpp"
#include "unsmear/unfold/observables.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {
namespace {

constexpr double fewest_events = 10;
constexpr double few_events = 2000;

/// The coordinates are fitted to a random part of the events, with at most about this many values.
constexpr std::size_t most_surveyed = 10'000'000;

PairedSample survey(const Analysis& analysis, EventSource& source, const Monitor& monitor) {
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
    if (values > most_surveyed) share *= 0.7;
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
  if (std::round(effective) < fewest_events) {
    throw InputError(
        "the {} usable events are worth {:.0f} unweighted ones; training needs at least {}",
        source.cut_flow().passed(), effective, fewest_events);
  }
  if (effective < few_events) {
    monitor.warn(formatted(
        "the events are worth only {:.0f} unweighted ones; a model needs thousands to be trusted",
        effective));
  }
  const auto truth = Side::fitting(analysis.truth, kept.objects),
             reco = Side::fitting(analysis.reco, kept.objects);
  return {truth, reco, truth.pack(kept.objects), reco.pack(kept.objects), std::move(kept.weights)};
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
void announce_point_masses(const PairedSample& sample, const Monitor& monitor) {
  const Side& side = sample.truth_side;
  const auto firsts = first_copies(side, sample.truth_rows);
  std::vector<double> rows;
  for (std::size_t e = 0; e < sample.events(); ++e) {
    if (firsts.empty() || firsts[e] == e) {
      rows.insert(rows.end(), sample.truth(e), sample.truth(e) + side.width());
    }
  }
  std::vector<std::string> names;
  for (const auto& own : find_sentinels(side, rows)) names.push_back(sentinel_name(side, own));
  if (names.empty()) return;
  monitor.note("these exact values are common, and samples will take them too: " + join(names));
}

/// What `unfold` would refuse is better refused before the training.
void check_kept_columns(const Analysis& analysis, std::span<const OutputColumn> outputs,
                        const Monitor& monitor) {
  if (analysis.data.keep.empty()) return;
  const EventSource finds_them(analysis, EventSource::Sides::reco, EventSource::Weight::required,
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

std::string train_for_unfold(Analysis analysis, const TrainOptions& options,
                             const Monitor& monitor) {
  // Two passes, so that memory holds the events only as the flow takes them.
  EventSource first_pass(analysis, EventSource::Sides::both, EventSource::Weight::required,
                         monitor);
  std::optional<FoldingSet> folding;
  std::optional<CorruptEvents> corrupt;
  std::optional<EventKeys> hard_events;
  // A fold is given the hard event, and the others sample it.
  const bool folds = analysis.task == Task::fold;
  const auto hard_rows = folds ? &PairedSample::reco_rows : &PairedSample::truth_rows;
  const auto coordinates = [&] {
    auto sample = survey(analysis, first_pass, monitor);
    if (!analysis.data.unit) check_unit(sample);
    // A copy removes these, since the second pass counts the events.
    CorruptEvents(corrupt.emplace(analysis, sample)).remove_from(sample);
    hard_events.emplace(folds ? sample.reco_side : sample.truth_side, sample.*hard_rows);
    learn_limits(analysis, sample);
    check_pairing(analysis, sample);
    announce_point_masses(sample, monitor);
    if (analysis.network.method == NetworkMethod::inn) folding.emplace(analysis, sample);
    return fit_coordinates(analysis, sample);
  }();
  if (folding) {
    folding->outputs = EventSource(fold_of(analysis), EventSource::Sides::both,
                                   EventSource::Weight::required, monitor)
                           .output_columns(folding->coordinates.truth);
  }
  const Observables checked_before_training(analysis, coordinates);
  auto outputs = first_pass.output_columns(coordinates.truth);
  check_kept_columns(analysis, outputs, monitor);
  const auto cuts = folding ? SampleCuts(fold_of(analysis), folding->coordinates.truth)
                            : SampleCuts(analysis, coordinates.truth);
  for (const auto& cut : cuts.others()) {
    monitor.warn(
        formatted("selection.{} reads the file's columns, so samples follow it only as far as "
                  "the flow learns it; write it in the card's objects to enforce it",
                  cut.name));
  }
  // A generator reads no file whose unit its output could follow.
  if (analysis.task == Task::generate) analysis.data.unit = first_pass.unit();
  if ((analysis.task == Task::fold || folding) &&
      first_pass.cut_flow().passed() < first_pass.cut_flow().events()) {
    monitor.warn(
        "a fold learns what selected events look like, and not how often an event is selected; it "
        "will give every truth event reco objects that pass the cuts");
  }

  TrainingSet set(coordinates, first_pass.cut_flow().passed());
  std::string leading_events;
  std::vector<std::uint64_t> keys;
  EventSource second_pass(analysis, EventSource::Sides::both, EventSource::Weight::required,
                          monitor);
  while (const auto chunk = second_pass.next()) {
    auto batch = chunk->paired(coordinates.truth, coordinates.reco);
    if (set.weights.empty())
      leading_events = leading_events_fingerprint(batch.truth_side, batch.truth_rows);
    corrupt->remove_from(batch);
    hard_events->append(batch.*hard_rows, keys);
    set.add(coordinates, batch, analysis.training.seed);
    if (folding) folding->add(coordinates, batch, analysis.training.seed);
    monitor.progress(
        {"preparing", second_pass.cut_flow().events(), first_pass.cut_flow().events()});
  }
  if (const auto note = corrupt->note()) monitor.warn(*note);
  set.first_copies = first_copies(keys);
  announce_copies(set.first_copies, monitor);
  const double effective = effective_events(set.weights);
  monitor.note(
      formatted("training on {} events", set.weights.size()) +
      (second_pass.is_weighted() ? formatted(", worth {:.0f} unweighted ones", effective) : ""));

  ModelContent content = train_unfolding(analysis, coordinates, set,
                                         fit_options(options, analysis, set.fingerprint(), monitor),
                                         folding ? &*folding : nullptr);
  content.outputs = std::move(outputs);
  content.provenance = training_provenance(options, analysis, set.weights.size(), leading_events);
  return Model(std::move(content)).serialise();
}

}  // namespace unsmear

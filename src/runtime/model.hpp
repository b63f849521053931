#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "unsmear/runtime/event.hpp"

namespace unsmear {

class Accelerator;
struct ModelFile;
struct ModelParts;
struct RecoProfile;

/// Which samples to draw. A sample depends on the model, the reco event, `seed`, the event's number
/// and its own number, and on nothing else.
struct Draw {
  std::size_t samples = 1;  ///< How many are drawn for each event.
  std::uint64_t seed = 1;   ///< Another seed gives independent samples.
  /// The number of the (first) event. Events with the same number get correlated samples.
  std::uint64_t event = 0;
};

/// The samples of one event.
struct Posterior {
  std::uint8_t flags = 0;      ///< The bits of `flag`.
  std::vector<Event> samples;  ///< An invalid or unselected event has none.
};

/// A collection whose objects the model assigns to particles.
struct AssignedCollection {
  std::string name;                    ///< Its name in the card's [reco].
  std::vector<std::string> particles;  ///< What it measures, in the card's order.

  /// Compares both the name and the particles.
  bool operator==(const AssignedCollection&) const = default;
};

/// The likeliest assignment of each of some events, among those that give every particle a jet.
/// Assignments that no detector tells apart count as one.
struct BestAssignments {
  /// For each event, a row like those of `Model::match_rows`. Where an event has too few jets, as
  /// many particles as lack one have −1.
  std::vector<int> objects;
  /// The probability that it is the true one, which it cannot be where a jet is lost or merged.
  std::vector<double> probabilities;
};

/// A trained unfolding, p(truth | reco). It is immutable and cheap to copy, starts no threads, and
/// may be called from many at once.
///
/// Folds and generators are models too. For them "reco" below is what is given, and "truth" is what
/// is sampled: a fold's `reco_event()` takes the card's truth objects, and a generator's stays
/// empty.
class Model {
 public:
  /// Reads a model file. Throws InputError where it is missing, damaged, written by a newer
  /// release, or for another task.
  static Model load(const std::filesystem::path& path);
  /// Reads a model from a file's bytes, and throws as `load` does.
  static Model parse(std::string_view bytes);

  /// Returns the model's card and provenance.
  [[nodiscard]] const ModelContent& content() const;

  /// Returns an empty event of the objects that the model is given, to be filled.
  [[nodiscard]] Event reco_event() const;
  /// Returns an empty event of the objects that the model samples, to be filled.
  [[nodiscard]] Event truth_event() const;

  /// Draws samples from one event's posterior. Throws InputError unless the event came from
  /// `reco_event()`, or has the same objects.
  [[nodiscard]] Posterior unfold(const Event& reco, const Draw& draw) const;

  /// Returns log p(truth | reco), in the measure of docs/method.md, or NaN for an unusable event.
  /// Throws InputError for a model that is no flow.
  [[nodiscard]] double log_density(const Event& truth, const Event& reco) const;

  /// Unfolds many events, which is several times faster for each. `reco` holds each event's
  /// `row()`, and `truth` receives `draw.samples` rows for each. Flags are added to `flags`, and an
  /// event that comes flagged as unusable is passed over. `profile`, unless null, takes in the
  /// usable events with `weights`. `best`, unless null, receives the `best_assignments` at no
  /// further cost. Throws InputError where the sizes do not fit.
  void sample_rows(std::span<const double> reco, const Draw& draw, std::span<double> truth,
                   std::span<std::uint8_t> flags, RecoProfile* profile = nullptr,
                   std::span<const double> weights = {}, BestAssignments* best = nullptr) const;

  /// Returns the `log_density` of each row of `truth`, which has the same number of rows for each
  /// event.
  [[nodiscard]] std::vector<double> log_density_rows(std::span<const double> truth,
                                                     std::span<const double> reco) const;

  /// Returns the collections that the model assigns, which may be none.
  [[nodiscard]] std::vector<AssignedCollection> assigned_collections() const;

  /// Returns the assignment of each row of `truth`, which has the same number of rows for each
  /// event. That is a number for each particle of the `assigned_collections`: the place in the reco
  /// row's collection of the nearest jet within ΔR = 0.4, or −1.
  [[nodiscard]] std::vector<int> match_rows(std::span<const double> truth,
                                            std::span<const double> reco) const;

  /// Returns the likeliest assignment of each row of `reco`. An unusable event has −1 and NaN.
  [[nodiscard]] BestAssignments best_assignments(std::span<const double> reco) const;

  /// Returns whether it was trained with `network.bayesian`. It then evaluates its mean network.
  [[nodiscard]] bool is_bayesian() const;

  /// Returns the plain model with the weights of a Bayesian model's draw number `network`, or that
  /// flow of an ensemble. The spread of a result over several numbers, with the same `Draw`, is the
  /// training's uncertainty. Throws InputError for any other model.
  [[nodiscard]] Model sampled(std::uint64_t network) const;

  /// Returns the plain model of a k-fold model that has not seen the events of this number, which
  /// is the card's `data.event_number`. Any other model returns itself. A k-fold model throws
  /// InputError if it is asked for samples, densities or best assignments without this step.
  [[nodiscard]] const Model& for_event(std::int64_t number) const;

  /// Returns an INN's detector simulation, as a fold. Throws InputError for any other model.
  [[nodiscard]] Model folding() const;

  // The rest serves unsmear itself, and takes types whose headers are not installed.

  /// Creates the model that a training has made.
  explicit Model(ModelParts parts);
  /// Does what `load` does, with a file that has been parsed.
  static Model restore(const ModelFile& file);
  /// Returns the bytes of the model's file.
  [[nodiscard]] std::string serialise() const;
  /// Returns the coordinates and the networks.
  [[nodiscard]] const ModelParts& parts() const { return *parts_; }
  /// Returns the layout of the rows that the model samples.
  [[nodiscard]] const EventSchema& sampled_schema() const;
  /// Returns the layout of the rows that the model is given. A generator's is empty.
  [[nodiscard]] const EventSchema& given_schema() const;
  /// Returns the one of those two that holds the card's [truth].
  [[nodiscard]] const EventSchema& truth_schema() const;
  /// Returns the one of those two that holds the card's [reco].
  [[nodiscard]] const EventSchema& reco_schema() const;

  /// Returns the model whose networks run on the accelerator. It takes the same random numbers, so
  /// its results differ by rounding alone. Models that are made from it run on the CPU again.
  [[nodiscard]] Model on(const Accelerator& accelerator) const;
  /// Returns whether the model came from `on`.
  [[nodiscard]] bool is_accelerated() const { return accelerated_ != nullptr; }

 private:
  [[nodiscard]] const ModelParts& fastest() const { return accelerated_ ? *accelerated_ : *parts_; }
  /// Returns the k-fold model whose members have been changed so.
  template <class Change>
  [[nodiscard]] Model with_members(const Change& change) const;

  std::shared_ptr<const ModelParts> parts_, accelerated_;
};

}  // namespace unsmear

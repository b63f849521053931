#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/events/coordinates.hpp"
#include "unsmear/events/output_columns.hpp"
#include "unsmear/events/reco_profile.hpp"
#include "unsmear/runtime/event.hpp"
#include "unsmear/runtime/sampler.hpp"
#include "unsmear/runtime/set_encoder.hpp"

namespace unsmear {

struct ModelFile;

/// All that an unfolding's model file holds.
struct ModelContent {
  Analysis analysis;  ///< With every default filled in.
  Coordinates coordinates;
  Sampler sampler;
  std::vector<OutputColumn> outputs;
  RecoProfile profile;  ///< Of the training events.
  LossCurve losses;
  std::int64_t best_step = 0;
  std::map<std::string, std::string> provenance;
  /// With `coordinates.dealing`: gives each view's conditions a logit for p(deal | reco).
  std::optional<Mlp> dealer;
  std::vector<SetEncoder> encoders;  ///< One for each of `coordinates.sets`.

  [[nodiscard]] bool has_density() const { return std::holds_alternative<Flow>(sampler); }
  /// Throws InputError unless it `has_density`.
  [[nodiscard]] const Flow& flow() const;
};

/// Which samples to draw. A sample depends on the model, the reco event, `seed`, the event's number
/// and its own number, and on nothing else.
struct Draw {
  std::size_t samples = 1;
  std::uint64_t seed = 1;
  /// The number of the (first) event. Events with the same number get correlated samples.
  std::uint64_t event = 0;
};

struct Posterior {
  std::uint8_t flags = 0;      ///< See `flag`.
  std::vector<Event> samples;  ///< None for an invalid or unselected event.
};

/// A trained unfolding, p(truth | reco). It is immutable and cheap to copy, starts no threads, and
/// may be called from many at once.
class Model {
 public:
  explicit Model(ModelContent content)
      : content_(std::make_shared<ModelContent>(std::move(content))) {}

  /// Throws InputError where the file is missing, damaged, written by a newer release, or for
  /// another task.
  static Model load(const std::filesystem::path& path);
  static Model parse(std::string_view bytes);
  static Model restore(const ModelFile& file);
  [[nodiscard]] std::string serialise() const;

  [[nodiscard]] const ModelContent& content() const { return *content_; }
  [[nodiscard]] const Side& truth_side() const { return content_->coordinates.truth; }
  [[nodiscard]] const Side& reco_side() const { return content_->coordinates.reco; }

  /// Whether it was trained with `network.bayesian`. It then evaluates its mean network.
  [[nodiscard]] bool is_bayesian() const {
    return content_->has_density() && content_->flow().is_bayesian();
  }
  /// The plain model with the weights of draw number `network`. The spread of a result over several
  /// numbers, with the same `Draw`, is the training's uncertainty. Throws InputError unless this
  /// model is Bayesian.
  [[nodiscard]] Model sampled(std::uint64_t network) const;

  /// An INN's detector simulation, whose "truth" is the reco side. It cannot be serialised. Throws
  /// InputError for any other model.
  [[nodiscard]] Model folding() const;

  /// The model whose networks run on the accelerator. It takes the same random numbers, so its
  /// results differ by rounding alone. Models that are made from it run on the CPU again.
  [[nodiscard]] Model on(const Accelerator& accelerator) const;
  [[nodiscard]] bool is_accelerated() const { return accelerated_ != nullptr; }

  /// Empty events, to be filled.
  [[nodiscard]] Event reco_event() const { return Event({content_, &reco_side()}); }
  [[nodiscard]] Event truth_event() const { return Event({content_, &truth_side()}); }

  [[nodiscard]] Posterior unfold(const Event& reco, const Draw& draw) const;

  /// log p(truth | reco), in the measure that `Chart` states. NaN for an unusable event.
  /// Throws InputError for a model that is no flow.
  [[nodiscard]] double log_density(const Event& truth, const Event& reco) const;

  /// The same for many events as rows, which is several times faster for each. `truth` has
  /// `draw.samples` rows for each event. Flags are added to `flags`, and an event that comes
  /// flagged as unusable is passed over. `profile`, unless null, takes in the usable events with
  /// `weights`.
  void sample_rows(std::span<const double> reco, const Draw& draw, std::span<double> truth,
                   std::span<std::uint8_t> flags, RecoProfile* profile = nullptr,
                   std::span<const double> weights = {}) const;

  /// `truth` has the same number of rows for each event.
  [[nodiscard]] std::vector<double> log_density_rows(std::span<const double> truth,
                                                     std::span<const double> reco) const;

 private:
  [[nodiscard]] const ModelContent& fastest() const {
    return accelerated_ ? *accelerated_ : *content_;
  }

  std::shared_ptr<const ModelContent> content_, accelerated_;
};

}  // namespace unsmear

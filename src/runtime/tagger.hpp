#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "unsmear/base/training_record.hpp"
#include "unsmear/events/quantile_map.hpp"
#include "unsmear/events/sentinels.hpp"
#include "unsmear/runtime/event.hpp"
#include "unsmear/runtime/networks.hpp"
#include "unsmear/runtime/normaliser.hpp"

namespace unsmear {

struct ModelFile;

/// Turns rows of the card's [reco] into what the networks take.
struct TaggerInputs {
  Side side;
  std::vector<QuantileMap> maps;  ///< Make each number of a row standard normal in the training.
  std::vector<Sentinel> sentinels;

  /// Whether the number at this place is beyond its training range by over a tenth of that range.
  [[nodiscard]] bool is_outside(std::size_t place, double value) const;

  /// The normal value of the number at this place. A sentinel keeps its place in the order.
  [[nodiscard]] float normal(std::size_t place, double value) const;

  /// How many values `encode` gives for a row.
  [[nodiscard]] std::size_t width(std::span<const std::size_t> places) const;

  /// For each row, the normal values at these places, and then whether it has their sentinels.
  [[nodiscard]] std::vector<float> encode(std::span<const double> rows,
                                          std::span<const std::size_t> places) const;

  /// For each row, the normal values at these places, with NaN for a sentinel.
  [[nodiscard]] std::vector<float> real_normals(std::span<const double> rows,
                                                std::span<const std::size_t> places) const;
};

/// The places in a row that a tagger's classifier sees, and those of its protected variables.
std::vector<std::size_t> seen_places(const TaggerSpec& tagger, const Side& side);
std::vector<std::size_t> protected_places(const TaggerSpec& tagger, const Side& side);

/// Takes the background's trend with the protected variables out of other inputs: each becomes its
/// normal quantile among the background with the same protected values. A sentinel becomes 0.
struct InputResiduals {
  std::vector<std::size_t> places;  ///< Of those inputs in a row.
  Normaliser normaliser;            ///< Of their normal values, given the protected variables.
  /// For each protected variable, the normal values between which the signal lies. The classifier
  /// has learned nothing beyond, and sees the nearer end there.
  std::vector<std::array<float, 2>> limits;
};

/// Where the classifier's inputs hold protected variables, and whether those are sentinels.
std::vector<std::size_t> protected_columns(const TaggerSpec& tagger, const TaggerInputs& inputs);

/// What the classifier takes for these rows.
std::vector<float> classifier_inputs(const TaggerSpec& tagger, const TaggerInputs& inputs,
                                     const std::optional<InputResiduals>& residuals,
                                     std::span<const double> rows);

/// The background's distribution of the classifier's logit, given the protected variables. Each
/// step is a rising map that leaves the background closer to a standard normal, so Φ of the last
/// value is that distribution function.
struct QuantileCorrection {
  /// The normal quantile for which a latent value of `shuffled` stands. That flow learns from
  /// quantiles that are this wide and high, so that the tail in which cuts lie is in its bulk.
  static double quantile_of(double latent) { return 0.8 + 1.5 * latent; }

  /// What the real events add to the steps before.
  struct Adjustment {
    Normaliser normaliser;  ///< Given the protected variables.
    QuantileMap map;        ///< Of the whole background, for the tail beyond the last joint.
  };

  QuantileMap map;  ///< Makes the logit roughly normal.
  /// Given the `protected_columns`, which the protected variables without limits may follow. It has
  /// learned from background whose protected values were shuffled.
  std::optional<Flow> shuffled;
  /// A stored model may have a flow here, given the protected variables.
  std::variant<Adjustment, Flow> last;

  /// Maps `points` in place by the last step.
  void finish(std::span<const float> conditions, std::span<float> points) const;
};

/// The logits of the classifier's `inputs`, through a correction's `map` and its `shuffled` flow.
/// `conditions` are the same events' encoded protected variables.
std::vector<float> correction_points(const Mlp& classifier, const QuantileMap& map,
                                     const std::optional<Flow>& shuffled,
                                     std::span<const float> inputs,
                                     std::span<const std::size_t> protected_columns,
                                     std::span<const float> conditions);

/// The conditions of the `shuffled` flow: of each row of `inputs`, which has `width` numbers, those
/// in the `protected_columns`, and then its row of `conditions`. Those may be empty.
std::vector<float> shuffled_conditions(std::span<const float> inputs, std::size_t width,
                                       std::span<const std::size_t> protected_columns,
                                       std::span<const float> conditions);

/// All that a tagger's model file holds.
struct TaggerContent {
  static constexpr std::size_t working_points = 99;

  Analysis analysis;
  TaggerInputs inputs;
  Mlp classifier;  ///< Gives the logit of signal.
  std::optional<InputResiduals> residuals;
  std::optional<QuantileCorrection> correction;
  std::vector<double> cuts;  ///< The scores that keep 1%, 2%, ..., 99% of the training's signal.
  std::optional<double> lambda;  ///< The weight of its penalty, if the method has one.
  std::vector<TrainingRecord> trainings;
  std::map<std::string, std::string> provenance;
};

struct Tagged {
  double score = 0;        ///< NaN for an invalid event.
  std::uint8_t flags = 0;  ///< See `flag`.
};

/// A trained tagger. Scores lie in [0, 1], and are larger for signal. With the quantile method, a
/// score is the share of the background with the same protected values that scores lower.
///
/// It is immutable and cheap to copy, starts no threads, and may be called from many at once.
class Tagger {
 public:
  explicit Tagger(TaggerContent content)
      : content_(std::make_shared<TaggerContent>(std::move(content))) {}

  /// Throws InputError where the file is missing, damaged, written by a newer release, or for
  /// another task.
  static Tagger load(const std::filesystem::path& path);
  static Tagger restore(const ModelFile& file);
  [[nodiscard]] std::string serialise() const;

  [[nodiscard]] const TaggerContent& content() const { return *content_; }
  [[nodiscard]] const Side& side() const { return content_->inputs.side; }

  /// An empty event, to be filled.
  [[nodiscard]] Event event() const { return Event({content_, &side()}); }

  [[nodiscard]] Tagged tag(const Event& event) const;

  /// The same for many events as rows, which is several times faster for each.
  [[nodiscard]] std::vector<Tagged> tag_rows(std::span<const double> rows) const;

  /// The score that `percent` of the training's signal reaches. Throws InputError unless that is 1
  /// to 99.
  [[nodiscard]] double working_point(std::size_t percent) const;

 private:
  std::shared_ptr<const TaggerContent> content_;
};

}  // namespace unsmear

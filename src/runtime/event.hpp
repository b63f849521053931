#pragma once

#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/flags.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

class EventSchema;
struct Slot;

/// One of an object's `attributes` in the card, such as a b-tag.
struct Attribute {
  std::string_view name;       ///< Its key in the card.
  std::vector<double> values;  ///< One for each of the particles that it is set with.
};

/// The truth or the reco objects of one event, under the names of the model's card and with momenta
/// in GeV. Get an empty one from a `Model` or a `Tagger`. An unknown name, or an object of another
/// kind, throws InputError.
class Event {
 public:
  /// Creates an event whose particles are absent, whose collections are empty and whose numbers are
  /// NaN.
  explicit Event(std::shared_ptr<const EventSchema> schema);
  /// Creates the event that has this `row()`. Throws InputError for a row of another length.
  Event(std::shared_ptr<const EventSchema> schema, std::span<const double> row);

  /// Sets a single particle. Each `set` returns the event, so that calls can be chained.
  /// Particles need all the `attributes` that the card gives them, in any order.
  Event& set(std::string_view name, const FourVector& particle,
             const std::vector<Attribute>& attributes = {});
  /// Sets a collection. Of more particles than the model takes, the hardest are kept.
  Event& set(std::string_view name, std::span<const FourVector> collection,
             const std::vector<Attribute>& attributes = {});
  /// Sets a plain number.
  Event& set(std::string_view name, double number);
  /// Sets a list of numbers, which must be as long as in the training.
  Event& set(std::string_view name, std::span<const double> numbers);

  /// Returns a single particle.
  [[nodiscard]] FourVector particle(std::string_view name) const;
  /// Returns a plain number or a list of them. The view is valid while the event lives.
  [[nodiscard]] std::span<const double> numbers(std::string_view name) const;

  /// Returns all its values. The functions for many events take such rows, one after the other.
  [[nodiscard]] std::span<const double> row() const { return row_; }
  /// Returns `row()`, but throws InputError unless the event has the objects of `schema`.
  [[nodiscard]] std::span<const double> row_for(const EventSchema& schema) const;

 private:
  [[nodiscard]] const Slot& slot(std::string_view name, bool particles) const;

  std::shared_ptr<const EventSchema> schema_;
  std::vector<double> row_;
};

/// What every model file says of itself.
struct ModelContent {
  Analysis analysis;  ///< The training's card, with every default filled in.
  /// How the model was made, by keys such as "training_files" and "unsmear_version".
  std::map<std::string, std::string> provenance;
};

}  // namespace unsmear

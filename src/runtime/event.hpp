#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "unsmear/events/four_vector.hpp"
#include "unsmear/events/side.hpp"

namespace unsmear {

/// One side of one event, with its objects under the card's names and momenta in GeV. An unknown
/// name, or an object of another kind, throws InputError.
class Event {
 public:
  /// Particles start absent, collections empty and numbers NaN.
  explicit Event(std::shared_ptr<const Side> side);
  Event(std::shared_ptr<const Side> side, std::span<const double> row);

  Event& set(std::string_view name, const FourVector& particle);
  Event& set(std::string_view name, std::span<const FourVector> collection);
  Event& set(std::string_view name, double number);
  Event& set(std::string_view name, std::span<const double> numbers);

  [[nodiscard]] FourVector particle(std::string_view name) const;
  [[nodiscard]] std::span<const double> numbers(std::string_view name) const;

  /// All its values, as the model's batch functions take them.
  [[nodiscard]] std::span<const double> row() const { return row_; }
  /// The same, but throws InputError unless the event has the objects of `side`.
  [[nodiscard]] std::span<const double> row_for(const Side& side) const;

 private:
  [[nodiscard]] const Slot& slot(std::string_view name, bool particles) const;

  std::shared_ptr<const Side> side_;
  std::vector<double> row_;
};

}  // namespace unsmear

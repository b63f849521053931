#pragma once

#include <Pythia8/LesHouches.h>

#include <optional>

#include "unsmear/expr/column.hpp"
#include "unsmear/physics/event_sampler.hpp"
#include "unsmear/simulate/chunk.hpp"
#include "unsmear/simulate/drawn_process.hpp"

namespace unsmear {

/// Draws hard events from a matrix element, and hands them to Pythia.
class DrawnFeed final : public Pythia8::LHAup {
 public:
  /// Throws InputError.
  DrawnFeed(DrawnProcess card, const std::filesystem::path& plugin);

  /// Does the slow part of the start. Throws InputError.
  void initialise();
  /// Makes the event that Pythia gets next.
  void draw(Random random);

  [[nodiscard]] double excess() const { return event_.excess; }
  /// Returns the mean over the events drawn, and so over their parameters.
  [[nodiscard]] CrossSection cross_section() const;

  /// Returns the names that `column` takes: the outgoing particles and the parameters.
  [[nodiscard]] const std::vector<std::string>& sources() const { return sources_; }
  [[nodiscard]] Column column(const std::string& source) const;

  bool setInit() override;
  bool setEvent(int) override;

 private:
  DrawnProcess card_;
  HardProcess process_;
  std::vector<std::string> sources_;
  std::optional<EventSampler> sampler_;
  HardEvent event_;
  double count_ = 0, sum_ = 0, squares_ = 0;
};

}  // namespace unsmear

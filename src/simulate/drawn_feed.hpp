#pragma once

#include <Pythia8/LesHouches.h>

#include <optional>

#include "unsmear/base/errors.hpp"
#include "unsmear/physics/event_sampler.hpp"
#include "unsmear/simulate/chunk.hpp"
#include "unsmear/simulate/simulation.hpp"

namespace unsmear {

/// Draws hard events from a matrix element, and hands them to Pythia.
class DrawnFeed final : public Pythia8::LHAup {
 public:
  /// Throws InputError.
  DrawnFeed(DrawnProcess card, const std::filesystem::path& plugin)
      : card_(std::move(card)), process_(card_.theory, card_.parameters, plugin) {
    for (const auto& parameter : card_.parameters) sources_.push_back(parameter.name);
    sources_.insert(sources_.end(), {"outgoing", "outgoing.pid"});
    event_.values.resize(card_.parameters.size());
  }

  /// Does the slow part of the start. Throws InputError.
  void initialise() {
    std::vector<std::array<double, 2>> ranges(card_.parameters.size());
    std::ranges::transform(card_.parameters, ranges.begin(), &ParameterSpec::range);
    std::vector<OutgoingCut> cuts(process_.masses().size());
    for (const auto& [place, cut] : card_.cuts) {
      if (place >= cuts.size()) {
        throw InputError("generator_cuts.{}: the outgoing particles are numbered from 0 to {}",
                         place, cuts.size() - 1);
      }
      cuts[place] = cut;
    }
    sampler_.emplace(process_, ranges, cuts);
  }

  /// Makes the event that Pythia gets next.
  void draw(Random random) {
    event_ = sampler_->draw(random);
    ++count_;
    sum_ += event_.cross_section;
    squares_ += event_.cross_section * event_.cross_section;
  }

  [[nodiscard]] double excess() const { return event_.excess; }

  /// Returns the mean over the events drawn, and so over their parameters.
  [[nodiscard]] CrossSection cross_section() const {
    constexpr double pb_in_fb = 1e-3;
    const double mean = sum_ / count_;
    const double variance = std::max(0.0, squares_ / count_ - mean * mean);
    return {pb_in_fb * mean, pb_in_fb * (count_ > 1 ? std::sqrt(variance / (count_ - 1)) : mean)};
  }

  /// Returns the names that `column` takes: the outgoing particles and the parameters.
  [[nodiscard]] const std::vector<std::string>& sources() const { return sources_; }

  [[nodiscard]] Column column(const std::string& source) const {
    const std::size_t place = std::ranges::find(sources_, source) - sources_.begin();
    if (place < event_.values.size()) return {.values = {event_.values[place]}};
    Column column;
    column.width = source == "outgoing" ? 4 : 1;
    for (std::size_t i = 2; i < event_.pdg.size(); ++i) {
      const FourVector& p = event_.momenta[i];
      if (column.width == 4) {
        column.values.insert(column.values.end(), {p.e, p.px, p.py, p.pz});
      } else {
        column.values.push_back(event_.pdg[i]);
      }
    }
    column.offsets = {0, column.items()};
    return column;
  }

  bool setInit() override {
    setBeamA(proton, card_.theory.energy / 2);
    setBeamB(proton, card_.theory.energy / 2);
    setStrategy(3);  // Unweighted events, of which Pythia takes all.
    addProcess(process_code);
    return true;
  }

  bool setEvent(int) override {
    // The showers start at μ_F. Particles have no helicity, so that they decay unpolarised.
    setProcess(process_code, 1, event_.scale);
    for (std::size_t i = 0; i < event_.pdg.size(); ++i) {
      const FourVector& p = event_.momenta[i];
      const bool is_out = i >= 2;
      addParticle(event_.pdg[i], is_out ? 1 : -1, is_out ? 1 : 0, is_out ? 2 : 0,
                  event_.colours[2 * i], event_.colours[2 * i + 1], p.px, p.py, p.pz, p.e,
                  is_out ? process_.masses()[i - 2] : 0);
    }
    return true;
  }

 private:
  static constexpr int proton = 2212, process_code = 1;

  DrawnProcess card_;
  HardProcess process_;
  std::vector<std::string> sources_;
  std::optional<EventSampler> sampler_;
  HardEvent event_;
  double count_ = 0, sum_ = 0, squares_ = 0;
};

}  // namespace unsmear

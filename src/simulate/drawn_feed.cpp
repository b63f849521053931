#include "unsmear/simulate/drawn_feed.hpp"

namespace unsmear {
namespace {

constexpr int proton = 2212, process_code = 1;
constexpr double pb_in_fb = 1e-3;

}  // namespace

DrawnFeed::DrawnFeed(DrawnProcess card, const std::filesystem::path& plugin)
    : card_(std::move(card)), process_(card_.theory, card_.parameters, plugin) {
  for (const auto& parameter : card_.parameters) sources_.push_back(parameter.name);
  sources_.insert(sources_.end(), {"outgoing", "outgoing.pid"});
  event_.values.resize(card_.parameters.size());
}

void DrawnFeed::initialise() {
  std::vector<std::array<double, 2>> ranges;
  ranges.reserve(card_.parameters.size());
  for (const auto& parameter : card_.parameters) ranges.push_back(parameter.range);
  sampler_.emplace(process_, ranges, card_.cuts_for(process_.masses().size()));
}

void DrawnFeed::draw(Random random) {
  event_ = sampler_->draw(random);
  ++count_;
  sum_ += event_.cross_section;
  squares_ += event_.cross_section * event_.cross_section;
}

CrossSection DrawnFeed::cross_section() const {
  const double mean = sum_ / count_;
  const double variance = std::max(0.0, squares_ / count_ - mean * mean);
  return {pb_in_fb * mean, pb_in_fb * (count_ > 1 ? std::sqrt(variance / (count_ - 1)) : mean)};
}

Column DrawnFeed::column(const std::string& source) const {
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

bool DrawnFeed::setInit() {
  setBeamA(proton, card_.theory.energy / 2);
  setBeamB(proton, card_.theory.energy / 2);
  setStrategy(3);  // Unweighted events, of which Pythia takes all.
  addProcess(process_code);
  return true;
}

bool DrawnFeed::setEvent(int) {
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

}  // namespace unsmear

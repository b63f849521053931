#include "unsmear/mem/simulated_events.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/events/corrupt_events.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {

std::vector<double> SimulatedEvents::selected_weights() const {
  std::vector<double> own(selected.size());
  std::ranges::transform(selected, own.begin(), [&](std::size_t event) { return weights[event]; });
  return own;
}

void SimulatedEvents::set_corrupt_aside(const Analysis& analysis, const Monitor& monitor) {
  // A failed event has no reco objects.
  const std::size_t width = reco_side.width();
  PairedSample all{truth_side, reco_side, truth_rows, std::vector<double>(size() * width), weights};
  for (std::size_t i = 0; i < selected.size(); ++i) {
    std::copy_n(reco(i), width, &all.reco_rows[selected[i] * width]);
  }
  CorruptEvents corrupt(analysis, all);
  SimulatedEvents kept{truth_side, reco_side};
  for (std::size_t e = 0; e < size(); ++e) {
    if (corrupt.sets_aside(all, e)) continue;
    if (std::ranges::binary_search(selected, e)) {
      kept.selected.push_back(kept.size());
      std::copy_n(all.reco(e), width, std::back_inserter(kept.reco_rows));
    }
    std::ranges::copy(truth(e), std::back_inserter(kept.truth_rows));
    std::ranges::copy(parameters_of(e), std::back_inserter(kept.parameters));
    kept.nuisances.push_back(nuisances[e]);
    kept.weights.push_back(weights[e]);
  }
  if (const auto note = corrupt.note()) monitor.warn(*note);
  *this = std::move(kept);
}

std::vector<double> SimulatedEvents::put_on_shell() {
  const auto& slots = truth_side.slots();
  const auto at = [&](std::size_t event, const Slot& slot) {
    return &truth_rows[event * truth_side.width() + slot.offset];
  };
  std::vector<double> values(size()), masses;
  for (std::size_t e = 0; e < size(); ++e) {
    FourVector total;
    for (const auto& slot : slots) total += FourVector::load(at(e, slot));
    values[e] = total.pt();
    at(e, slots.back())[1] -= total.px;
    at(e, slots.back())[2] -= total.py;
  }
  if (const double pt = order_statistic(values, 0.9); pt > 0.5) {
    throw InputError(
        "the particles of [truth] have a total pT of up to {:.3g} GeV; a leading-order matrix "
        "element needs all outgoing particles of the hard process, before any radiation",
        pt);
  }
  for (const auto& slot : slots) {
    for (std::size_t e = 0; e < size(); ++e) values[e] = FourVector::load(at(e, slot)).mass2();
    const double low = order_statistic(values, 0.25), high = order_statistic(values, 0.75);
    const double mass = std::sqrt(std::max(order_statistic(values, 0.5), 0.0));
    // Room for rounding, and for the flavours of a light quark.
    if (high - low > 30 + 0.002 * mass * mass) {
      throw InputError(
          "the mass of truth.{} varies (its quartiles are {:.4g} and {:.4g} GeV), but a matrix "
          "element needs particles on shell; name its decay products, or give it a fixed mass",
          slot.name, std::sqrt(std::max(low, 0.0)), std::sqrt(high));
    }
    masses.push_back(mass < 1 ? 0 : mass);
    for (std::size_t e = 0; e < size(); ++e) {
      FourVector::on_shell(FourVector::load(at(e, slot)).momentum(), masses.back())
          .store(at(e, slot));
    }
  }
  return masses;
}

}  // namespace unsmear

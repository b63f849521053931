#include "unsmear/runtime/reconstructed_rows.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {

std::vector<AssignedCollection> collections_of(const DecayChains& chains) {
  std::vector<AssignedCollection> all;
  for (const auto role : chains.listed_roles) {
    const auto& name = chains.given.slots()[chains.nodes[role].slot].name;
    if (all.empty() || all.back().name != name) all.push_back({name});
    all.back().particles.push_back(chains.nodes[role].name);
  }
  return all;
}

ReconstructedRows::ReconstructedRows(const ModelParts& model, std::span<const double> given,
                                     std::span<std::uint8_t> flags, RecoProfile* profile,
                                     std::span<const double> weights)
    : model_(*reconstruction_of(model.sampler)),
      coordinates_(model.coordinates),
      events_(flags.size()) {
  const Coordinates& c = coordinates_;
  std::vector<float> conditions(c.conditions.size());
  std::vector<double> view;
  for (std::size_t event = 0; event < events_; ++event) {
    if ((flags[event] & flag::unusable) != 0) continue;
    const double* own = &given[event * c.given.width()];
    const std::uint8_t found = c.given.flags(own);
    flags[event] |= found == flag::outside ? flag::crowded : found;
    if ((found & flag::unusable) != 0) continue;
    view.clear();
    AssignedEvent(c.jet_assignment, c.given, own).append_view(0, view);
    flags[event] |= c.condition(view.data(), conditions.data());
    if (profile != nullptr) profile->add(conditions, weights[event]);
    usable_.push_back(event);
    rows_.push_back(own);
  }
}

void ReconstructedRows::in_tiles(const auto& work) const {
  for (std::size_t first = 0; first < rows_.size(); first += 2 * lanes) {
    const std::size_t count = std::min(2 * lanes, rows_.size() - first);
    Reconstructor reconstructor(model_, coordinates_, std::span(rows_).subspan(first, count));
    work(reconstructor, std::span(usable_).subspan(first, count));
  }
}

void ReconstructedRows::sample(const Draw& draw, std::span<double> truth,
                               std::span<std::uint8_t> flags, BestAssignments* best) const {
  if (best != nullptr) *best = no_best();
  const std::size_t k = draw.samples, width = coordinates_.sampled.width();
  in_tiles([&](Reconstructor& reconstructor, std::span<const std::size_t> numbers) {
    Indices events;
    std::vector<Random> streams;
    for (std::size_t i = 0; i < numbers.size() * k; ++i) {
      events.push_back(i / k);
      streams.push_back(Random(draw.seed).keyed(draw.event + numbers[i / k]).keyed(i % k));
    }
    if (best != nullptr) write_best(reconstructor, numbers, *best);
    const auto made = reconstructor.sample(events, streams);
    for (std::size_t i = 0; i < events.size(); ++i) {
      const std::size_t event = numbers[events[i]];
      std::copy_n(&made.rows[i * width], width, &truth[(event * k + i % k) * width]);
      if (made.grades[i] == Proposals::Grade::unlike_training) flags[event] |= flag::outside;
      if (made.grades[i] == Proposals::Grade::unphysical) flags[event] |= flag::invalid;
    }
  });
  for (std::size_t event = 0; event < events_; ++event) {
    if ((flags[event] & flag::unusable) != 0)
      std::ranges::fill(truth.subspan(event * k * width, k * width), std::nan(""));
  }
}

std::vector<double> ReconstructedRows::log_densities(std::span<const double> truth,
                                                     std::size_t repeats) const {
  const std::size_t width = coordinates_.sampled.width();
  std::vector<double> result(events_ * repeats, std::nan(""));
  in_tiles([&](Reconstructor& reconstructor, std::span<const std::size_t> numbers) {
    Indices events, places;
    std::vector<const double*> truths;
    for (std::size_t i = 0; i < numbers.size() * repeats; ++i) {
      const std::size_t place = numbers[i / repeats] * repeats + i % repeats;
      if (coordinates_.sampled.flags(&truth[place * width]) != 0) continue;
      events.push_back(i / repeats);
      places.push_back(place);
      truths.push_back(&truth[place * width]);
    }
    const auto logs = reconstructor.log_densities(events, truths);
    for (std::size_t i = 0; i < logs.size(); ++i) result[places[i]] = logs[i];
  });
  return result;
}

void ReconstructedRows::write(const RecoObjects& reco, const Assignment& objects,
                              int* places) const {
  for (const auto role : model_.chains.listed_roles)
    *places++ = objects[role] != no_object ? static_cast<int>(reco.all[objects[role]].index) : -1;
}

std::vector<int> ReconstructedRows::match(std::span<const double> truth,
                                          std::size_t repeats) const {
  const auto& chains = model_.chains;
  const std::size_t width = chains.sampled.width(), roles = chains.roles.size();
  std::vector places(events_ * repeats * roles, -1);
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const RecoObjects reco(chains, rows_[i]);
    for (std::size_t row = usable_[i] * repeats; row < (usable_[i] + 1) * repeats; ++row) {
      if (chains.sampled.flags(&truth[row * width]) != 0) continue;
      const auto event = match_truth(chains, reco, &truth[row * width]).event;
      Assignment labelled{};
      for (const auto role : chains.roles) labelled[event.labels[role]] = event.objects[role];
      write(reco, labelled, &places[row * roles]);
    }
  }
  return places;
}

BestAssignments ReconstructedRows::no_best() const {
  return {std::vector(events_ * model_.chains.roles.size(), -1),
          std::vector(events_, std::nan(""))};
}

void ReconstructedRows::write_best(const Reconstructor& reconstructor,
                                   std::span<const std::size_t> numbers,
                                   BestAssignments& best) const {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto found = reconstructor.assignments().best(i);
    write(reconstructor.reco(i), found.objects,
          best.objects.data() + numbers[i] * model_.chains.roles.size());
    best.probabilities[numbers[i]] = std::exp(found.log_probability);
  }
}

BestAssignments ReconstructedRows::best() const {
  BestAssignments all = no_best();
  in_tiles([&](const Reconstructor& reconstructor, std::span<const std::size_t> numbers) {
    write_best(reconstructor, numbers, all);
  });
  return all;
}

}  // namespace unsmear

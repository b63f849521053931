#include "unsmear/simulate/detector.hpp"

#include <TObjArray.h>
#include <classes/DelphesClasses.h>

#include <algorithm>

namespace unsmear {
namespace {

const std::map<std::string, double (*)(const Candidate&)> plain_fields{
    {"charge", [](const Candidate& c) -> double { return c.Charge; }},
    {"pid", [](const Candidate& c) -> double { return c.PID; }},
    {"status", [](const Candidate& c) -> double { return c.Status; }},
    {"btag", [](const Candidate& c) -> double { return c.BTag; }},
    {"tautag", [](const Candidate& c) -> double { return c.TauTag; }},
    {"flavor", [](const Candidate& c) -> double { return c.Flavor; }},
};

const std::map<std::string, double Substructure::*> substructure_fields{
    {"n_constituents", &Substructure::n_constituents},
    {"tau1", &Substructure::tau1},
    {"tau2", &Substructure::tau2},
    {"tau3", &Substructure::tau3},
    {"c2", &Substructure::c2},
    {"d2", &Substructure::d2},
    {"sqrt_d12", &Substructure::sqrt_d12},
    {"sqrt_d23", &Substructure::sqrt_d23},
    {"planar_flow", &Substructure::planar_flow},
    {"ptd", &Substructure::ptd},
};

bool is_field(const std::string& name) {
  return plain_fields.contains(name) || substructure_fields.contains(name);
}

/// Returns the list and the field, which is empty for the four-vectors.
std::pair<std::string, std::string> split(const std::string& source) {
  const auto dot = source.rfind('.');
  if (dot == source.npos || !is_field(source.substr(dot + 1))) return {source, ""};
  return {source.substr(0, dot), source.substr(dot + 1)};
}

FourVector momentum_of(const Candidate& candidate) {
  const auto& p = candidate.Momentum;
  return {p.E(), p.Px(), p.Py(), p.Pz()};
}

std::vector<Candidate*> candidates_in(const TObjArray& array) {
  std::vector<Candidate*> all(array.GetEntriesFast());
  for (int i = 0; i < std::ssize(all); ++i) all[i] = static_cast<Candidate*>(array.At(i));
  return all;
}

}  // namespace

Detector::Detector(const Simulation& simulation) : chain_(simulation), lists_(chain_.lists()) {
  for (const auto& source : simulation.sources) {
    const auto [name, field] = split(source);
    const auto list = lists_.find(name);
    if (list == lists_.end()) continue;
    used_[source] = {&chain_.use(list->second.array), list->second.type == "MissingET", field};
  }
}

std::vector<std::string> Detector::sources() const {
  std::vector<std::string> names;
  for (const auto& [list, branch] : lists_) {
    names.push_back(list);
    for (const auto& field : plain_fields) names.push_back(list + "." + field.first);
    for (const auto& field : substructure_fields) names.push_back(list + "." + field.first);
  }
  return names;
}

void Detector::begin_event(const Generator& generator, Random random) {
  substructures_.clear();
  chain_.process(generator.record(), random);
}

const Substructure& Detector::substructure_of(Candidate* jet) {
  const auto [place, is_new] = substructures_.try_emplace(jet);
  if (is_new) {
    std::vector<FourVector> constituents;
    for (const auto* part : candidates_in(*jet->GetCandidates())) {
      constituents.push_back(momentum_of(*part));
    }
    place->second = substructure(constituents);
  }
  return place->second;
}

Column Detector::column(const std::string& source) {
  const auto& [array, is_missing_momentum, field] = used_.at(source);
  auto candidates = candidates_in(*array);
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Candidate* c) { return c->Momentum.Perp2(); });
  Column column{.width = field.empty() ? 4U : 1U, .offsets = {0, candidates.size()}};
  for (auto* candidate : candidates) {
    if (field.empty()) {
      auto p = momentum_of(*candidate);
      // The array holds the sum of all that was seen.
      if (is_missing_momentum) p = {p.pt(), -p.px, -p.py, 0};
      column.values.insert(column.values.end(), {p.e, p.px, p.py, p.pz});
    } else if (plain_fields.contains(field)) {
      column.values.push_back(plain_fields.at(field)(*candidate));
    } else {
      column.values.push_back(substructure_of(candidate).*substructure_fields.at(field));
    }
  }
  return column;
}

}  // namespace unsmear

// Unfolds one event with a model of examples/zw.toml: unfold_one_event MODEL

#include <iostream>
#include <vector>

#include "unsmear/runtime/model.hpp"

int main(int argc, char** argv) try {
  using unsmear::FourVector;
  if (argc != 2) throw std::runtime_error("usage: unfold_one_event MODEL");
  const auto model = unsmear::Model::load(argv[1]);

  // The names are those of the card, and momenta are in GeV.
  const std::vector jets{FourVector::from_pt_eta_phi_m(62, 0.3, 2.7, 9),
                         FourVector::from_pt_eta_phi_m(33, 1.1, -1.9, 5)};
  auto reco = model.reco_event();
  reco.set("l1", FourVector::from_pt_eta_phi_m(70, -0.2, 0.6, 0.106));
  reco.set("l2", FourVector::from_pt_eta_phi_m(32, 0.5, -1.4, 0.106));
  reco.set("jets", jets);

  const auto posterior = model.unfold(reco, {.samples = 1000, .seed = 1, .event = 42});
  if (posterior.flags != 0) throw std::runtime_error("the event is flagged");
  double mean = 0;
  for (const auto& truth : posterior.samples) {
    mean += (truth.particle("q1") + truth.particle("q2")).mass() / 1000;
  }
  std::cout << "dijet mass " << (jets[0] + jets[1]).mass() << " GeV, unfolded W mass " << mean
            << " GeV\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

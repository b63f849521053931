#pragma once

#include <cstddef>
#include <vector>

#include "unsmear/events/side.hpp"

namespace unsmear {

/// Usable events with both their sides, as rows.
struct PairedSample {
  Side truth_side;
  Side reco_side;
  std::vector<double> truth_rows;
  std::vector<double> reco_rows;
  std::vector<double> weights;

  void add(const double* truth, const double* reco, double weight) {
    truth_rows.insert(truth_rows.end(), truth, truth + truth_side.width());
    reco_rows.insert(reco_rows.end(), reco, reco + reco_side.width());
    weights.push_back(weight);
  }

  [[nodiscard]] std::size_t events() const { return weights.size(); }
  [[nodiscard]] const double* truth(std::size_t event) const {
    return &truth_rows[event * truth_side.width()];
  }
  [[nodiscard]] const double* reco(std::size_t event) const {
    return &reco_rows[event * reco_side.width()];
  }
};

}  // namespace unsmear

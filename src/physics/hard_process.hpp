#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "unsmear/spec/measurement.hpp"

namespace unsmear {

class Collision;

/// A matrix element folded with the PDFs. It is safe to call from many threads.
class HardProcess {
 public:
  /// `plugin`, unless empty, replaces the theory's built-in matrix element. `parameters` are those
  /// that vary; the matrix element's others keep their defaults. Throws InputError.
  HardProcess(const TheorySpec& theory, std::span<const ParameterSpec> parameters,
              const std::filesystem::path& plugin);

  [[nodiscard]] const std::string& name() const;
  /// Of the outgoing particles, in their order [GeV].
  [[nodiscard]] const std::vector<double>& masses() const;

  /// dσ [fb] in the measure Π d³p / 2E × δ²(Σ pT), summed over subprocesses and beam orders.
  ///
  /// `momenta` has (E, px, py, pz) of each outgoing particle, point after point, on shell and
  /// balanced in pT. `values` has a row for each parameter point, in the card's units. `out` gets a
  /// row for each point, with a column for each parameter point; zeros beyond the beams' energy.
  /// Throws InputError where the matrix element is NaN, infinite or negative.
  void differential(std::span<const double> momenta, std::span<const double> values,
                    std::span<double> out) const;

 private:
  friend const Collision& collision_of(const HardProcess& process) { return *process.collision_; }

  std::shared_ptr<const Collision> collision_;
};

}  // namespace unsmear

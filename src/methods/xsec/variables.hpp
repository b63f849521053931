#pragma once

#include <memory>
#include <span>
#include <vector>

#include "unsmear/reweight/basis.hpp"
#include "unsmear/unfold/observables.hpp"

namespace unsmear {

/// The truth variables in which data may differ from the simulation: the measured observables, then
/// the model's own, then its masses, pTs, rapidities and plain numbers, and last its
/// `angular_variables`.
class Variables {
 public:
  /// Beyond this number, only measured ones and angles are taken.
  static constexpr std::size_t max_variables = 32, max_angles = 12;

  struct Variable {
    std::string name;
    std::string expression;
    std::string unit;
    bool from_card = false;
    bool is_resonance_mass = false;
  };

  /// Throws InputError for an expression that does not fit the truth objects.
  Variables(Analysis analysis, Coordinates coordinates,
            std::span<const NamedExpression> measured = {},
            std::span<const NamedExpression> fiducial = {});

  [[nodiscard]] const std::vector<Variable>& all() const { return variables_; }
  [[nodiscard]] std::size_t measured() const { return measured_; }
  /// Returns the number of those before the angles.
  [[nodiscard]] std::size_t first_angle() const { return first_angle_; }

  struct Values {
    Table table;
    std::vector<std::uint8_t> is_fiducial;  ///< A row of NaN is not, and all its values are NaN.
  };
  [[nodiscard]] Values of_truth(std::span<const double> rows) const;

  /// Evaluates the same expressions on what measures each object. A column is empty where nothing
  /// does. An event is fiducial if some of the cuts can be applied, and it passes those.
  [[nodiscard]] Values of_reco(std::span<const double> rows) const;

  /// Returns the terms of a reweighting of these selected, simulated events.
  [[nodiscard]] Basis basis(const Basis::Sample& sample, std::size_t bins) const;

 private:
  struct Source;
  std::shared_ptr<const Source> source_;
  std::vector<Variable> variables_;
  Indices indices_;  ///< Those of the variables among the observables, which start with the cuts.
  std::size_t cuts_, measured_, first_angle_ = 0;
};

}  // namespace unsmear

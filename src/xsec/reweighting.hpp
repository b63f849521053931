#pragma once

#include <span>
#include <string>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/xsec/variables.hpp"

namespace unsmear {

/// One factor of the weight w(truth) that turns the simulation into the data.
struct Term {
  enum class Kind {
    rate,   ///< exp(c).
    pole,   ///< (1 + t²) / (1 + (t − c)²) moves a Breit-Wigner by c; t counts half widths from it.
    curve,  ///< The exponential of a spline with the heights `shape` × c.
  };

  Kind kind = Kind::rate;
  std::string name;
  std::size_t variable = 0;
  bool is_measured = false;
  std::size_t offset = 0;  ///< Of its coefficients among those of all terms.
  double mass = 0;
  double half_width = 1;
  Knots knots;
  /// Independent standard normal coefficients give a smooth random curve of unit variance.
  DenseMatrix shape;

  [[nodiscard]] std::size_t size() const { return kind == Kind::curve ? knots.size() : 1; }
};

struct Reweighting {
  /// For each term, the width of its coefficients' normal prior, or 0 where it is not in use.
  std::vector<double> scales;
  std::vector<double> coefficients;
};

/// Truth events as the terms see them. A pole's places are t, and the rate has none.
struct TermPlaces {
  std::size_t events = 0;
  std::vector<Places> places;
};

/// The rate, a pole for each resonance, and a curve for each variable that is not constant.
class Terms {
 public:
  /// The least prior width of a measured observable's curve, in log w.
  static constexpr double usual_scale = 0.2;

  /// `truth` and `weights` are those of the selected, simulated events.
  Terms(const Variables& variables, const Table& truth, std::span<const double> weights);

  [[nodiscard]] const std::vector<Term>& all() const { return terms_; }
  [[nodiscard]] std::size_t coefficients() const {
    return terms_.back().offset + terms_.back().size();
  }
  /// w = 1.
  [[nodiscard]] Reweighting none() const;

  [[nodiscard]] TermPlaces place(const Table& truth) const;
  [[nodiscard]] std::vector<double> weights(const Reweighting& reweighting,
                                            const TermPlaces& truth) const;

  /// Adds random coefficients of the `usual_scale` to the measured observables' terms.
  [[nodiscard]] Reweighting distorted(Reweighting reweighting, Random random) const;

  /// A row for each event, with its place on each curve scaled for a network.
  [[nodiscard]] std::vector<float> network_inputs(const TermPlaces& truth) const;

 private:
  void add(Term term);

  std::vector<Term> terms_;
};

}  // namespace unsmear

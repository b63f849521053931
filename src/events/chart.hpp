#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <vector>

#include "unsmear/events/four_vector.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

using Indices = std::vector<std::size_t>;
using Interval = std::array<double, 2>;

/// Keeps the logarithm of a massless particle's mass finite [GeV].
inline constexpr double mass_offset = 0.1;

inline constexpr Interval whole_line{-std::numeric_limits<double>::infinity(),
                                     std::numeric_limits<double>::infinity()};

/// The sum of the four-vectors at these offsets of a row. It is absent if any of them is.
FourVector sum_at(const Indices& offsets, const double* row);

/// One step in building an event from coordinates. Nodes are the truth particles, then their sums.
struct ChartStep {
  enum class Kind {
    number,      ///< 1 coordinate: the plain number at the offset `node` of the row.
    mass,        ///< 1: log(m + 0.1 GeV). `value` is the median mass.
    fixed_mass,  ///< 0: the mass is `value`.
    particle,    ///< 3: log pT, η, φ.
    system,      ///< 3: log pT, rapidity, φ.
    recoil,      ///< 1: rapidity. Its pT balances that of `others`.
    closing,  ///< 2: η, φ. Its energy gives the mother others[0], with the sisters that follow, her
              ///< mass.
    decay,    ///< 2: the direction of others[0] in the rest frame, with others[1] opposite.
    momentum,  ///< 3: pz, px, py.
    balance,   ///< 1: pz. Its pT balances that of `others`.
  };

  Kind kind = Kind::number;
  std::size_t node = 0;
  Indices others;
  /// The offsets of what measures the node in the reco row; for a decay, its first daughter.
  Indices measured_by;
  Indices sister_measured_by;  ///< A decay's second daughter.
  double value = 0;
  Interval range = whole_line;  ///< Of a number.
  /// A decay into identical particles takes only the hemisphere around its axis.
  bool unordered = false;

  [[nodiscard]] std::size_t coordinates() const;
};

struct Axis {
  Interval range = whole_line;
  bool periodic = false;
};

/// Limits on one truth particle.
struct ParticleCut {
  std::size_t particle = 0;
  double pt_min = 0;
  double eta_max = 1e6;

  static ParticleCut of(const ObjectSpec& spec, std::size_t particle = 0) {
    return {particle, spec.pt_min.value_or(0), spec.eta_max.value_or(1e6)};
  }
  [[nodiscard]] bool admits(const FourVector& p) const {
    return p.pt() >= pt_min && std::abs(p.eta()) <= eta_max;
  }
};

/// An invertible map between a row of truth values and as many coordinates as it has degrees of
/// freedom. It may depend on the reco row.
///
/// Volumes are in the measure Π d³p / 2E over the particles [GeV], times dm² for each whose mass
/// varies and dx for each plain number, with δ²(Σ pT) where that is conserved and δ(m² − M²) for
/// each resonance of fixed mass.
struct Chart {
  static constexpr std::size_t most_particles = 16;
  static constexpr std::size_t most_nodes = 2 * most_particles;
  static constexpr double labelling_limit = 144;

  Indices particles;          ///< Their offsets in the truth row.
  std::vector<Indices> sums;  ///< For each further node, the particles that it is the sum of.
  std::vector<ChartStep> steps;
  std::vector<Indices> sorted;  ///< Groups of identical particles, which rows hold by falling pT.
  std::vector<ParticleCut> cuts;
  /// Of all particles together [GeV], unless a reco object or sum has a third as much. The tails of
  /// a rapidity or a log pT would otherwise give a rare sample more energy than any collider has.
  double most_energy = 1e300;

  [[nodiscard]] std::vector<Axis> axes() const;

  /// Returns log |d volume / d coordinates|.
  double encode(const double* truth, const double* reco, double* coordinates) const;

  /// Returns false where the coordinates describe no physical event, or one that fails a cut.
  bool decode(const double* coordinates, const double* reco, double* truth) const;

  /// What the reco event suggests for each coordinate, or NaN.
  void expect(const double* reco, double* coordinates) const;

  /// Whether the row lies within all cuts and ranges.
  [[nodiscard]] bool admits(const double* truth) const;

  /// The product of the factorials of the sizes of the `sorted` groups.
  [[nodiscard]] double most_labellings() const;

  /// The copies of the row, with identical particles exchanged, that have coordinates of their own.
  /// The first is the one that best matches the reco event.
  [[nodiscard]] std::vector<std::vector<double>> labellings(std::vector<double> truth,
                                                            const double* reco) const;
};

}  // namespace unsmear

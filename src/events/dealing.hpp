#pragma once

#include <cstddef>
#include <vector>

#include "unsmear/events/chart.hpp"
#include "unsmear/events/paired_sample.hpp"

namespace unsmear {

/// Where a collection has more members than it measures, it is not known which is which. The
/// posterior is then a sum over the deals d of the members to their roles,
///
///   p(truth | reco) = Σ p(d | reco) p(truth | d, reco),
///
/// with a classifier for the first factor and the flow for the second. Both see the event as a
/// *view*: a row in which the dealt members stand first, as the chart expects them. The sum is
/// exact however the training events get their deals; a good choice only makes the factors simpler.
struct Dealing {
  static constexpr std::size_t most_roles = 8;
  static constexpr std::size_t most_candidates = 7;  ///< Softer members get no role.
  static constexpr std::size_t most_deals = 256;

  /// A truth particle or resonance that one member measures.
  struct Role {
    std::size_t slot = 0;  ///< The collection, among the reco side's slots.
    std::size_t kind = 0;  ///< The same for identical particles.
    Indices particles;     ///< Their offsets in the truth row.
    /// Where this is above 0, the role and `sister` are the two daughters of a mother of this mass
    /// [GeV], and a member that is lost can be guessed.
    double mother_mass = 0;
    std::size_t sister = 0;
  };

  std::vector<Role> roles;    ///< In the order of the slots. None where nothing is dealt.
  std::size_t most_lost = 0;  ///< Roles that may go without a member although there is one.
  Indices reference;          ///< Reco offsets of the sum by which events are oriented.
  Indices balancing;          ///< Reco offsets of what measures the truth and is not dealt.
  /// Truth offsets of what `balancing` measures. Empty unless its recoil helps to match members.
  Indices anchors;

  [[nodiscard]] bool is_active() const { return !roles.empty(); }
  [[nodiscard]] std::size_t roles_in(std::size_t slot) const;

  /// A view's slots are those of `reco`, with each dealt collection split into its roles and the
  /// other members, and then numbers that tell which roles are lost and how it was mirrored.
  [[nodiscard]] Side view_side(const Side& reco) const;

  /// The events as views under the deals that best match their truths, which are mirrored alike.
  /// `chosen`, unless null, is extended by the deals' numbers.
  [[nodiscard]] PairedSample views(const PairedSample& sample, Indices* chosen = nullptr) const;
};

/// The signs by which py and pz are multiplied.
struct Mirror {
  double y = 1, z = 1;

  void apply(const Side& side, double* row) const;
};

/// One usable reco event and its deals. Without roles it has one, whose view is the event itself.
///
/// Dealt collections are sorted by pT, and the event is mirrored into one of its four orientations,
/// so that the networks need not learn all four. They are told the signs, so the detector need not
/// be symmetric.
class DealtEvent {
 public:
  /// `dealing` and `side` must outlive this.
  DealtEvent(const Dealing& dealing, const Side& side, const double* reco);

  [[nodiscard]] std::size_t deals() const { return dealing_.is_active() ? deals_.size() : 1; }
  [[nodiscard]] const Mirror& mirror() const { return mirror_; }

  void append_view(std::size_t deal, std::vector<double>& rows) const;

  struct Match {
    std::size_t deal = 0;
    double mismatch = 0;
  };
  /// The deal whose members lie nearest to their roles in a truth row that has been mirrored.
  [[nodiscard]] Match match(const Side& truth_side, const double* truth) const;

 private:
  struct Deal {
    Indices
        members;  ///< For each role, its rank by pT + `Side::most_members` × slot, or `no_place`.
    /// For a guessed member, the sign of its η less its sister's; otherwise 0.
    double side = 0;
  };

  void orient();
  void list();
  [[nodiscard]] FourVector member(std::size_t place) const;
  [[nodiscard]] FourVector guess(const Deal& deal, std::size_t role) const;
  [[nodiscard]] double mismatch(const Deal& deal, const std::vector<FourVector>& truths,
                                Indices& order) const;

  const Dealing& dealing_;
  const Side& side_;
  std::vector<double> row_;
  Mirror mirror_;
  std::vector<Deal> deals_;
};

}  // namespace unsmear

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/reweight/axes.hpp"
#include "unsmear/reweight/peaks.hpp"

namespace unsmear {

/// Holds each event's bin index in each spectrum. The bins of all spectra are numbered together
/// from 1, and 0 stands for none.
using BinIndices = std::vector<std::uint16_t>;

/// One of those bins.
struct BinTerm {
  std::size_t spectrum = 0;
  std::size_t slice = 0;  ///< That of a double-differential spectrum's second variable.
  double scale = 0;       ///< The least width of its prior.
  /// Its spectrum lies within a region that is a bin too, and whose rate is left to that.
  bool is_in_region = false;
};

/// Events as a basis keeps them. Their functions' values are worked out where they are needed.
struct PlacedEvents {
  std::size_t events = 0;
  std::vector<float> places;  ///< A row for each event: its axes, then its peaks.
  BinIndices bin_indices;

  [[nodiscard]] std::size_t spectra() const { return events > 0 ? bin_indices.size() / events : 0; }
};

/// The functions of an event in which a fit works: at truth level the terms of log w, and at reco
/// level those whose sums are compared.
class Basis {
 public:
  enum class Level { truth, reco };

  struct Variable {
    std::string name;
    bool is_resonance_mass = false;
    /// Its own spectrum matters, so a bell shape is a `Peak` whose width is left widely open.
    bool is_measured = false;
  };

  /// Functions whose coefficients share a normal prior. Its width is not known, and is log-normal
  /// about `scale` with the standard deviation `spread`.
  struct Group {
    enum class Kind {
      rate,   ///< 1.
      pole,   ///< log (1 + t²) / (1 + (t − c)²) moves a Breit-Wigner by c; t counts half widths.
      peak,   ///< Changes a `Peak` that is no pole.
      slope,  ///< An axis's normal score.
      curve,  ///< Its linear B-splines; at truth level, mixed so that the prior is a smooth random
              ///< curve.
      bin,    ///< 1 inside one of the spectra's bins.
      pair,   ///< The product of two normal scores.
      shape,  ///< The whitened scores, or their products.
      surface,  ///< Waves in random directions, whose sum is a smooth random function of them all.
    };

    Kind kind = Kind::rate;
    std::string name;
    std::size_t first = 0, size = 1;
    double scale = 0, spread = 0;
    std::size_t variable = 0;  ///< A peak's, slope's or curve's variable.
    double start = 0;          ///< The coefficients' first value in a fit.
    /// A bell's width never changes in just the form that its term has. So the `scale` of the terms
    /// for the rest grows with that change, whose coefficient this is. Other groups have 0.
    std::size_t bell = 0;
  };

  struct Sample {
    const Table& values;
    const BinIndices& bin_indices;
    std::span<const double> weights;
    std::span<const BinTerm> bin_terms = {};  ///< One for each bin, unless they need no prior.
    std::span<const Peak> excesses = {};      ///< Where the data may have new peaks.
  };

  /// The basis has no more functions than so many `events` can tell, apart from the `bins`. Throws
  /// InputError where no variable varies.
  Basis(Level level, std::vector<Variable> variables, const Sample& sample, std::size_t bins,
        double events);

  /// Returns the same basis with other random waves. Placed events serve both.
  [[nodiscard]] Basis redrawn(Random random) const;

  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  [[nodiscard]] std::size_t size() const { return groups_.back().first + groups_.back().size; }
  [[nodiscard]] const Axes& axes() const { return axes_; }
  /// The poles are the functions from 1 on. The other peaks' follow, and then the linear ones.
  [[nodiscard]] std::size_t poles() const { return poles_; }
  [[nodiscard]] std::size_t first_linear() const { return first_linear_; }
  [[nodiscard]] std::size_t first_bin() const { return first_bin_; }
  [[nodiscard]] std::size_t bins() const { return bins_.size(); }
  [[nodiscard]] const std::vector<BinTerm>& bin_terms() const { return bins_; }
  /// Returns the length of a row of `PlacedEvents::places`.
  [[nodiscard]] std::size_t width() const { return axes_.all().size() + peaks_.size(); }

  [[nodiscard]] PlacedEvents place(const Table& values, BinIndices bin_indices) const;

  /// Writes the functions of up to `lanes` events as a SIMD batch, with zeros in the other lanes. A
  /// peak gives its derivative at these `coefficients`, or at 0 without any. At truth level all but
  /// the peaks and the rate have the mean 0, and are 0 for an event without a truth.
  void fill(const PlacedEvents& events, std::span<const std::size_t> rows,
            std::span<const double> coefficients, float* batch) const;

  [[nodiscard]] bool has_truth(const PlacedEvents& events, std::size_t row) const;

  /// Returns what the peaks multiply an event's weight by.
  [[nodiscard]] double peak_factor(const PlacedEvents& events, std::size_t row,
                                   std::span<const double> coefficients) const;

 private:
  void add(Group group);
  void add_simulated_peaks(const Sample& sample);
  void add_excesses(std::span<const Peak> excesses);
  void add_peak(const Peak& peak);
  void add_curves();
  void add_bins(const Sample& sample);
  void add_joint(double events);
  void draw_waves(Random random);
  void centre();
  [[nodiscard]] float* fill_curves(const float* places, float* scores, float* out) const;
  void fill_joint(const float* scores, float* out) const;

  Level level_;
  std::vector<Variable> variables_;
  Axes axes_;
  std::vector<Peak> peaks_;
  std::size_t poles_ = 0, first_linear_ = 1;
  std::vector<Group> groups_;
  /// For each axis, a row of heights at its knots for the score and then for each curve.
  std::vector<std::vector<float>> splines_;
  std::vector<BinTerm> bins_;
  std::size_t first_bin_ = 0, paired_ = 0;
  std::vector<float> whitening_, whitening_bias_, waves_, phases_, centres_;
  /// Some events that stand for the sample in `centres_`.
  PlacedEvents survey_;
  std::vector<double> survey_weights_;
};

}  // namespace unsmear

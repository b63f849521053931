#include "unsmear/reweight/basis.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/kernels/dense.hpp"
#include "unsmear/reweight/event_sums.hpp"
#include "unsmear/reweight/peak_search.hpp"

namespace unsmear {
namespace {

using Function = Basis::Group::Kind;

constexpr std::size_t max_paired = 12, max_waves = 96, max_surveyed = 20'000;
/// The wave numbers of the long and the short waves, in a whitened space of two dimensions.
constexpr double wave_numbers[] = {0.7, 1.5};

/// Returns the leading modes of Matérn's covariance of order 3/2, with a correlation length of 2 in
/// the normal score. Independent standard normal coefficients give a random curve of unit variance.
std::vector<float> curve_modes(const std::vector<double>& scores, std::size_t count) {
  const std::size_t size = scores.size();
  DenseMatrix covariance(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      const double distance = std::numbers::sqrt3 * std::abs(scores[i] - scores[j]) / 2;
      covariance(i, j) = (1 + distance) * std::exp(-distance);
    }
  }
  const Eigensystem modes(covariance);
  std::vector<float> heights;
  for (std::size_t k = size - count; k < size; ++k) {
    for (std::size_t i = 0; i < size; ++i)
      heights.push_back(static_cast<float>(modes.vectors(i, k) * std::sqrt(modes.values[k])));
  }
  return heights;
}

/// Writes `value(lane)` to a SIMD batch's row, and returns the next row.
template <class Value>
float* write_row(float* row, const Value& value) {
#pragma omp simd
  for (std::size_t lane = 0; lane < lanes; ++lane) row[lane] = value(lane);
  return row + lanes;
}

/// Returns a cubic that is within 2% of cos(2π × turns), at a fraction of its cost.
float wave(float turns) {
  const float whole = static_cast<float>(static_cast<int>(turns + 256.5F) - 256);
  const float half_turns = 2 * std::abs(turns - whole);
  return 1 - 2 * half_turns * half_turns * (3 - 2 * half_turns);
}

}  // namespace

Basis::Basis(Level level, std::vector<Variable> variables, const Sample& sample, std::size_t bins,
             double events)
    : level_(level),
      variables_(std::move(variables)),
      axes_(sample.values, half_evened(sample.weights), events),
      groups_{Group{.name = "the rate", .scale = 100}},
      bins_(bins) {
  if (axes_.plain() == 0) {
    throw InputError("the {} is the same in nearly all events",
                     level == Level::truth ? "truth" : "reco level");
  }
  if (level == Level::truth) add_simulated_peaks(sample);
  add_excesses(sample.excesses);
  add_curves();
  add_bins(sample);
  add_joint(events);
  if (level == Level::truth) {
    const auto all = place(sample.values, sample.bin_indices);
    const std::size_t spectra = all.spectra();
    for (std::size_t e = 0; e < all.events; e += 1 + all.events / max_surveyed) {
      if (!has_truth(all, e)) continue;
      std::copy_n(&all.places[e * width()], width(), std::back_inserter(survey_.places));
      std::copy_n(all.bin_indices.data() + e * spectra, spectra,
                  std::back_inserter(survey_.bin_indices));
      survey_weights_.push_back(std::abs(sample.weights[e]));
    }
    survey_.events = survey_weights_.size();
  }
  draw_waves(Random(0));
}

Basis Basis::redrawn(Random random) const {
  Basis other = *this;
  other.draw_waves(random);
  return other;
}

void Basis::add(Group group) {
  group.first = size();
  if (group.size > 0) groups_.push_back(std::move(group));
}

void Basis::add_simulated_peaks(const Sample& sample) {
  for (const bool is_pole : {true, false}) {
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      if (variables_[i].is_resonance_mass != is_pole) continue;
      auto found = is_pole
                       ? find_pole(sample.values[i], sample.weights)
                       : find_peaks(sample.values[i], sample.weights, variables_[i].is_measured);
      for (auto& peak : found) {
        peak.variable = i;
        add_peak(peak);
      }
    }
  }
}

void Basis::add_excesses(std::span<const Peak> excesses) {
  for (const auto& excess : excesses) {
    // A simulated peak that has moved or changed its width leaves an excess beside it.
    const bool is_known = std::ranges::any_of(peaks_, [&](const Peak& known) {
      const bool is_narrow = known.kind == Peak::Kind::pole || known.kind == Peak::Kind::simulated;
      return is_narrow && known.variable == excess.variable &&
             std::abs(known.centre - excess.centre) < 4 * std::max(known.width, excess.width);
    });
    if (!is_known) add_peak(excess);
  }
  first_linear_ = size();
}

void Basis::add_peak(const Peak& peak) {
  peaks_.push_back(peak);
  const std::size_t i = peak.variable;
  const auto& name = variables_[i].name;
  if (peak.kind == Peak::Kind::pole) {
    add({Function::pole, "the pole of " + name, 0, 1, 0.3, 1.2, i});
    ++poles_;
  } else if (peak.kind == Peak::Kind::bell) {
    // Nothing else stands in for this term where the data hardly see it, so its prior stays wide.
    const bool is_whole = std::isinf(peak.range[0]) && std::isinf(peak.range[1]);
    const auto bell = is_whole ? name : formatted("{} near {:.4g}", name, peak.centre);
    add({Function::peak, "the width of " + bell, 0, 1, 0.35, 0.3, i});
    add({Function::peak, "the flanks and the core of " + bell, 0, 2, 0.04, 0.5, i, 0, size() - 1});
  } else if (peak.kind == Peak::Kind::simulated) {
    const auto place = formatted("the peak of {} at {:.4g}", name, peak.centre);
    add({Function::peak, "the place of " + place, 0, 1, 0.3, 1.2, i});
    add({Function::peak, "the width of " + place, 0, 1, 0.25, 0.8, i});
    add({Function::peak, "the area of " + place, 0, 1, 0.15, 0.8, i});
  } else {
    for (const double scale : {1.0, 0.6, 1.5 * peak.height}) {
      add({Function::peak, formatted("a new peak of {} near {:.4g}", name, peak.centre), 0, 1,
           scale, 0, i});
    }
    // Without an area, the first step could not see the place and the width.
    groups_.back().start = peak.height;
  }
}

void Basis::add_curves() {
  for (std::size_t i = 0; i < axes_.all().size(); ++i) {
    const auto& axis = axes_.all()[i];
    const auto& scores = axis.knots.scores();
    auto& heights = splines_.emplace_back(scores.begin(), scores.end());
    if (level_ == Level::reco) {
      add({.kind = Function::curve, .size = scores.size(), .variable = axis.variable});
      continue;
    }
    const bool is_plain = i < axes_.plain();
    std::string name = variables_[axis.variable].name;
    if (!is_plain) name += " against " + variables_[axes_.all()[axis.along].variable].name;
    const std::size_t modes = std::min<std::size_t>(scores.size(), is_plain ? 14 : 6);
    std::ranges::copy(curve_modes(scores, modes), std::back_inserter(heights));
    add({Function::slope, "the slope in " + name, 0, 1, is_plain ? 0.18 : 0.06,
         is_plain ? 0.5 : 0.7, axis.variable});
    const auto core = std::ranges::find_if(groups_, [&](const Group& own) {
      return is_plain && own.bell > 0 && own.variable == axis.variable;
    });
    add({Function::curve, "the shape of " + name, 0, modes, is_plain ? 0.08 : 0.04, 0.7,
         axis.variable, 0, core == groups_.end() ? 0 : core->bell});
  }
}

void Basis::add_bins(const Sample& sample) {
  first_bin_ = size();
  std::ranges::copy(sample.bin_terms, bins_.begin());
  for (const auto& bin : bins_)
    add({.kind = Function::bin, .name = "single bins", .scale = bin.scale});
}

void Basis::add_joint(double events) {
  const std::size_t count = axes_.plain();
  if (count < 2) return;
  const bool is_truth = level_ == Level::truth;
  paired_ = std::min(count, max_paired);
  if (!is_truth) paired_ = std::min(paired_, static_cast<std::size_t>(1 + std::sqrt(events / 25)));
  for (std::size_t i = 0; i < paired_; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      add({Function::pair,
           is_truth
               ? formatted("the correlation of {} and {}", variables_[axes_.all()[j].variable].name,
                           variables_[axes_.all()[i].variable].name)
               : "",
           0, 1, 0.04, 0.9});
    }
  }

  const Eigensystem principal(axes_.covariance());
  for (std::size_t k = 0; k < count; ++k) {
    // The floor keeps variables that are tied to each other from magnifying their splines' errors.
    const double scale = 1 / std::sqrt(std::max(principal.values[k], 0.0) + 0.01);
    double bias = 0;
    for (std::size_t i = 0; i < count; ++i) {
      whitening_.push_back(static_cast<float>(scale * principal.vectors(i, k)));
      bias -= whitening_.back() * axes_.means()[i];
    }
    whitening_bias_.push_back(static_cast<float>(bias));
  }
  std::size_t waves = std::min(max_waves, 8 * count * count);
  if (is_truth) {
    add({Function::shape, "the joint mean", 0, count, 0.06, 0.8});
    add({Function::shape, "the joint covariance", 0, paired_ * (paired_ + 1) / 2, 0.06, 0.9});
  } else {
    waves = std::min(waves, static_cast<std::size_t>(events / 80));
  }
  add({Function::surface, "broad joint structure", 0, waves, 0.08, 0.7});
  add({Function::surface, "fine joint structure", 0, waves, 0.06, 0.5});
  phases_.resize(2 * waves);
}

void Basis::draw_waves(Random random) {
  random = random.keyed(static_cast<std::uint64_t>(level_));
  const std::size_t count = axes_.plain();
  waves_.clear();
  for (std::size_t k = 0; k < phases_.size(); ++k) {
    const double turns = wave_numbers[2 * k / phases_.size()] *
                         std::sqrt(2 / static_cast<double>(count)) / (2 * std::numbers::pi);
    for (std::size_t i = 0; i < count; ++i)
      waves_.push_back(static_cast<float>(turns * random.normal()));
    phases_[k] = static_cast<float>(random.uniform());
  }
  if (level_ == Level::truth) centre();
}

void Basis::centre() {
  centres_.clear();
  const auto sums = sums_of({*this, survey_}, survey_weights_);
  for (const double sum : sums) centres_.push_back(static_cast<float>(sum / sums[0]));
}

PlacedEvents Basis::place(const Table& values, BinIndices bin_indices) const {
  const std::size_t events = values[0].size();
  PlacedEvents placed{events, std::vector<float>(events * width()), std::move(bin_indices)};
  parallel_for(events, 4096, [&](std::size_t e) {
    float* row = &placed.places[e * width()];
    axes_.place(values, e, row);
    row += axes_.all().size();
    for (const auto& peak : peaks_) {
      const double value = values[peak.variable][e];
      *row++ = std::isfinite(value) ? static_cast<float>(peak.position(value)) : NAN;
    }
  });
  return placed;
}

bool Basis::has_truth(const PlacedEvents& events, std::size_t row) const {
  return std::ranges::any_of(std::span(events.places).subspan(row * width(), width()),
                             [](float place) { return !std::isnan(place); });
}

double Basis::peak_factor(const PlacedEvents& events, std::size_t row,
                          std::span<const double> coefficients) const {
  double factor = 1;
  const float* place = &events.places[row * width()] + axes_.all().size();
  for (std::size_t k = 1; const auto& peak : peaks_) {
    if (const double t = *place++; !std::isnan(t))
      factor *= peak.weight(t, coefficients.subspan(k)).factor;
    k += peak.terms();
  }
  return factor;
}

float* Basis::fill_curves(const float* places, float* scores, float* out) const {
  thread_local Floats buffer;
  for (std::size_t i = 0; i < splines_.size(); ++i, places += lanes) {
    const std::size_t knots = axes_.all()[i].knots.size();
    float* const b_splines = level_ == Level::reco ? out : at_least(buffer, knots * lanes);
    for (std::size_t k = 0; k < knots; ++k) {
      write_row(b_splines + k * lanes, [places, knot = static_cast<float>(k)](std::size_t lane) {
        const float height = 1 - std::abs(places[lane] - knot);
        return (height + std::abs(height)) / 2;
      });
    }
    const std::size_t rows = splines_[i].size() / knots;
    if (level_ == Level::truth)
      multiply_simd_batch({splines_[i].data(), rows, knots, knots}, b_splines, {}, out);
    if (i < axes_.plain())
      multiply_simd_batch({splines_[i].data(), 1, knots, knots}, b_splines, {}, scores + i * lanes);
    out += (level_ == Level::truth ? rows : knots) * lanes;
  }
  return out;
}

void Basis::fill_joint(const float* scores, float* out) const {
  const std::size_t count = axes_.plain();
  if (count < 2) return;
  for (std::size_t i = 0; i < paired_; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      out = write_row(out, [&](std::size_t lane) {
        return scores[i * lanes + lane] * scores[j * lanes + lane];
      });
    }
  }
  thread_local Floats buffer;
  float* const white = at_least(buffer, count * lanes);
  multiply_simd_batch({whitening_.data(), count, count, count}, scores, {whitening_bias_.data()},
                      white);
  for (float& value : std::span(white, count * lanes)) value = std::clamp(value, -4.0F, 4.0F);
  if (level_ == Level::truth) {
    // Each group's squares add up to about 1, so that its scale is the size of its effect on log w.
    const float linear = 1 / std::sqrt(static_cast<float>(count));
    for (std::size_t i = 0; i < count; ++i)
      out = write_row(out, [&](std::size_t lane) { return linear * white[i * lanes + lane]; });
    for (std::size_t i = 0; i < paired_; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        const float scale =
            std::sqrt((i == j ? 1.0F : 2.0F) / static_cast<float>(paired_ * (paired_ + 1)));
        out = write_row(out, [&](std::size_t lane) {
          return scale * white[i * lanes + lane] * white[j * lanes + lane];
        });
      }
    }
  }
  if (phases_.empty()) return;
  multiply_simd_batch({waves_.data(), phases_.size(), count, count}, white, {phases_.data()}, out);
  const float height = 2 / std::sqrt(static_cast<float>(phases_.size()));
  for (std::size_t k = 0; k < phases_.size(); ++k)
    out = write_row(out, [out, height](std::size_t lane) { return height * wave(out[lane]); });
}

void Basis::fill(const PlacedEvents& events, std::span<const std::size_t> rows,
                 std::span<const double> coefficients, float* batch) const {
  constexpr float off_all_knots = -2;
  const std::size_t axes = axes_.all().size(), spectra = events.spectra();
  thread_local Floats buffer;
  float* const places = at_least(buffer, (axes + axes_.plain()) * lanes);
  float* const scores = places + axes * lanes;
  std::fill_n(places, axes * lanes, off_all_knots);
  std::fill_n(batch, first_linear_ * lanes, 0.0F);
  std::fill_n(batch + first_bin_ * lanes, bins() * lanes, 0.0F);
  std::array<float, lanes> is_placed{};
  for (std::size_t lane = 0; lane < rows.size(); ++lane) {
    const float* own = &events.places[rows[lane] * width()];
    batch[lane] = 1;
    for (std::size_t i = 0; i < axes; ++i) {
      if (std::isnan(own[i])) continue;
      places[i * lanes + lane] = own[i];
      is_placed[lane] = 1;
    }
    const float* place = own + axes;
    for (std::size_t k = 1; const auto& peak : peaks_) {
      if (const double t = *place++; !std::isnan(t)) {
        // Without an area, an excess's place and width would have no functions at reco level.
        constexpr std::array with_area{0.0, 0.0, 1.0};
        const auto at =
            level_ == Level::reco ? with_area : coefficients.subspan(coefficients.empty() ? 0 : k);
        const auto slopes = peak.weight(t, at).slopes;
        for (std::size_t i = 0; i < peak.terms(); ++i)
          batch[(k + i) * lanes + lane] = static_cast<float>(slopes[i]);
      }
      k += peak.terms();
    }
    for (const std::size_t bin :
         std::span(events.bin_indices).subspan(rows[lane] * spectra, spectra)) {
      if (bin > 0) batch[(first_bin_ + bin - 1) * lanes + lane] = 1;
    }
  }
  fill_joint(scores, fill_curves(places, scores, batch + first_linear_ * lanes) + bins() * lanes);
  if (centres_.empty() && std::ranges::count(is_placed, 0.0F) == 0) return;
  for (std::size_t k = first_linear_; k < size(); ++k) {
    float* const row = batch + k * lanes;
    const float centre = centres_.empty() ? 0 : centres_[k];
    write_row(row, [&](std::size_t lane) { return (row[lane] - centre) * is_placed[lane]; });
  }
}

}  // namespace unsmear

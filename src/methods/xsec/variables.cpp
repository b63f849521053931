#include "unsmear/xsec/variables.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/xsec/angular_variables.hpp"

namespace unsmear {
namespace {

constexpr std::size_t rows_at_once = 8192;

bool is_mass_of(const Expression& expression, const ResonanceSpec& resonance) {
  return (expression.calls("mass") || expression.calls("m")) && expression.arguments.size() == 1 &&
         expression.arguments[0].kind == Expression::Kind::name &&
         expression.arguments[0].name == resonance.name;
}

/// Throws an InputError that names the cut. `Observables` would take it for one of [observables].
void check_cuts(std::span<const NamedExpression> cuts, const Analysis& analysis,
                const EventSchema& truth, const Process& process) {
  Batch objects = truth.unpack(std::vector(truth.width(), 1.0));
  for (const auto& node : process.nodes) {
    if (!node.daughters.empty()) objects.columns[node.name] = {.values = {1, 1, 1, 1}, .width = 4};
  }
  const ObjectBinder binder(analysis, analysis.sampled());
  for (const auto& cut : cuts) {
    in_context("fiducial." + cut.name + " (of truth objects and resonances)",
               [&] { return evaluate_numbers(binder.bind(cut.text), objects); });
  }
}

}  // namespace

struct Variables::Source {
  Source(Analysis own_analysis, Coordinates own_coordinates)
      : analysis(std::move(own_analysis)),
        coordinates(std::move(own_coordinates)),
        observables(analysis, coordinates, Observables::Basic::spectra) {}

  Analysis analysis;
  Coordinates coordinates;
  Observables observables;
};

Variables::Variables(Analysis analysis, Coordinates coordinates,
                     std::span<const NamedExpression> measured,
                     std::span<const NamedExpression> fiducial)
    : cuts_(fiducial.size()), measured_(measured.size()) {
  const Process process(analysis, coordinates.sampled, coordinates.given);
  check_cuts(fiducial, analysis, coordinates.sampled, process);
  auto& expressions = analysis.observables;
  expressions.insert(expressions.begin(), measured.begin(), measured.end());
  expressions.insert(expressions.begin(), fiducial.begin(), fiducial.end());
  const std::size_t written_angles = expressions.size();
  auto angles = angular_variables(process);
  angles.resize(std::min(angles.size(), max_angles));
  expressions.insert(expressions.end(), angles.begin(), angles.end());
  source_ = std::make_shared<Source>(std::move(analysis), std::move(coordinates));

  const auto& blank = source_->observables.blank();
  const auto& written = source_->observables.expressions();
  const auto is_new = [&](std::size_t i) {
    return std::ranges::none_of(
        indices_, [&](std::size_t earlier) { return are_same(written[earlier], written[i]); });
  };
  const auto take = [&](std::size_t i, bool from_card) {
    const auto is_mass = [&](const auto& mother) { return is_mass_of(written[i], mother); };
    variables_.push_back({blank[i].name, blank[i].expression, blank[i].unit, from_card,
                          std::ranges::any_of(source_->analysis.resonances, is_mass)});
    indices_.push_back(i);
  };
  for (std::size_t i = cuts_; i < blank.size(); ++i) {
    if (i >= written_angles && i < written_angles + angles.size()) continue;
    // Collisions are symmetric about the beam.
    const bool is_azimuth = !blank[i].from_card && written[i].calls("phi");
    if (i < cuts_ + measured_ || (variables_.size() < max_variables && !is_azimuth && is_new(i)))
      take(i, blank[i].from_card);
  }
  first_angle_ = variables_.size();
  for (std::size_t i = written_angles; i < written_angles + angles.size(); ++i) {
    if (is_new(i)) take(i, false);
  }
}

Variables::Values Variables::of_truth(std::span<const double> rows) const {
  const std::size_t width = source_->coordinates.sampled.width(), events = rows.size() / width;
  Values values{Table(variables_.size(), std::vector<double>(events)),
                std::vector<std::uint8_t>(events)};
  parallel_ranges(events, rows_at_once, [&](std::size_t first, std::size_t count) {
    auto found = source_->observables.blank();
    source_->observables.append_network(rows.subspan(first * width, count * width), 0, found);
    for (std::size_t i = 0; i < indices_.size(); ++i) {
      std::ranges::copy(found[indices_[i]].networks[0], &values.table[i][first]);
    }
    for (std::size_t e = 0; e < count; ++e) {
      if (std::isnan(rows[(first + e) * width])) {
        for (auto& column : values.table) column[first + e] = NAN;
        continue;
      }
      values.is_fiducial[first + e] =
          std::ranges::all_of(std::span(found).first(cuts_),
                              [&](const auto& cut) { return is_true(cut.networks[0][e]); });
    }
  });
  return values;
}

Basis Variables::basis(const Basis::Sample& sample, std::size_t bins) const {
  std::vector<Basis::Variable> named;
  named.reserve(variables_.size());
  // Without spectra, the plain numbers that a reco object measures take their place.
  const auto direct = of_reco(std::vector<double>(source_->coordinates.given.width(), 1)).table;
  for (std::size_t i = 0; const auto& own : variables_) {
    const bool is_number =
        source_->observables.expressions()[indices_[i]].kind == Expression::Kind::name;
    named.push_back({own.name, own.is_resonance_mass,
                     measured_ > 0 ? i < measured_ : is_number && !direct[i].empty()});
    ++i;
  }
  return {Basis::Level::truth, std::move(named), sample, bins,
          static_cast<double>(sample.weights.size())};
}

Variables::Values Variables::of_reco(std::span<const double> rows) const {
  const std::size_t stretch = rows_at_once * source_->coordinates.given.width();
  const std::vector<double> any_truth(source_->coordinates.sampled.width(), 1);
  auto found = source_->observables.blank();
  for (std::size_t first = 0; first < rows.size(); first += stretch) {
    source_->observables.append(
        any_truth, rows.subspan(first, std::min(stretch, rows.size() - first)), any_truth, found);
  }
  Table table(indices_.size());
  for (std::size_t i = 0; i < indices_.size(); ++i) table[i] = std::move(found[indices_[i]].reco);
  std::vector<std::uint8_t> is_fiducial(rows.size() / source_->coordinates.given.width());
  for (bool is_first = true; const auto& cut : std::span(found).first(cuts_)) {
    for (std::size_t e = 0; e < cut.reco.size(); ++e)
      is_fiducial[e] = (is_first || is_fiducial[e] != 0) && is_true(cut.reco[e]);
    is_first = is_first && cut.reco.empty();
  }
  return {std::move(table), std::move(is_fiducial)};
}

}  // namespace unsmear

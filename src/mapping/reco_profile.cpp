#include "unsmear/mapping/reco_profile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/tensor_file.hpp"

namespace unsmear {

namespace {

constexpr std::size_t cells_of_pair = 16;

std::size_t profile_bin(float value) {
  // Conditions are about standard normal in the simulation. No edge is at 0, where constants lie.
  constexpr std::array<float, RecoProfile::bins - 1> edges{-1.8F, -1.1F, -0.6F, -0.2F, 0.2F,
                                                           0.55F, 0.9F,  1.3F,  1.9F};
  return std::ranges::count_if(edges, [&](float edge) { return value > edge; });
}

/// Returns null for a profile that has no joint view.
std::shared_ptr<const JointView> restore_joint_view(const std::string& name, const TensorFile& file,
                                                    std::size_t conditions) {
  if (!file.tensors.contains(name + ".conditions")) return nullptr;
  const auto& indices = file.get<std::int64_t>(name + ".conditions");
  JointView view{{indices.begin(), indices.end()}};
  view.quartiles = file.get<double>(name + ".quartiles");
  view.residuals = file.get<double>(name + ".residuals");
  const std::size_t size = indices.size();
  require_sound(size > 1 && size <= JointView::max_conditions &&
                    std::ranges::max(view.conditions) < conditions &&
                    view.quartiles.size() == 3 * size && view.residuals.size() == size * (size + 1),
                "the profile");
  return std::make_shared<const JointView>(std::move(view));
}

}  // namespace

std::vector<std::pair<std::size_t, std::size_t>> JointView::pairs() const {
  std::vector<std::pair<std::size_t, std::size_t>> all;
  for (std::size_t i = 1; i < std::min(conditions.size(), max_paired); ++i) {
    for (std::size_t j = 0; j < i; ++j) all.emplace_back(conditions[j], conditions[i]);
  }
  return all;
}

std::size_t JointView::bins() const {
  const std::size_t paired = std::min(conditions.size(), max_paired);
  return conditions.size() * RecoProfile::bins + paired * (paired - 1) / 2 * cells_of_pair;
}

RecoProfile::RecoProfile(std::size_t conditions, std::shared_ptr<const JointView> view)
    : sums(conditions * bins + (view ? view->bins() : 0)),
      squares(sums.size()),
      joint(std::move(view)) {}

std::size_t RecoProfile::conditions() const {
  return (sums.size() - (joint ? joint->bins() : 0)) / bins;
}

void RecoProfile::add(std::span<const float> conditions, double weight, double gross) {
  const double square = std::abs(weight) * std::max(std::abs(weight), gross);
  std::size_t first = 0;
  const auto fill = [&](std::size_t bin, std::size_t count) {
    sums[first + bin] += weight;
    squares[first + bin] += square;
    first += count;
  };
  for (const float value : conditions) fill(profile_bin(value), bins);
  if (!joint) return;

  const std::size_t size = joint->conditions.size();
  std::array<double, JointView::max_conditions> values{};
  std::array<std::size_t, JointView::max_conditions> quarters{};
  for (std::size_t i = 0; i < size; ++i) {
    values[i] = conditions[joint->conditions[i]];
    for (std::size_t k = 0; k < 3; ++k) quarters[i] += values[i] > joint->quartiles[3 * i + k];
  }
  for (std::size_t i = 0; i < size; ++i) {
    const double* row = &joint->residuals[i * (size + 1)];
    const double residual = std::transform_reduce(row, row + size, values.begin(), row[size]);
    fill(profile_bin(static_cast<float>(residual)), bins);
  }
  for (std::size_t i = 1; i < std::min(size, JointView::max_paired); ++i) {
    for (std::size_t j = 0; j < i; ++j) fill(4 * quarters[i] + quarters[j], cells_of_pair);
  }
}

void RecoProfile::add(const RecoProfile& other) {
  std::ranges::transform(sums, other.sums, sums.begin(), std::plus());
  std::ranges::transform(squares, other.squares, squares.begin(), std::plus());
}

RecoProfile::Difference RecoProfile::difference(const RecoProfile& other,
                                                std::size_t condition) const {
  return difference_in(other, condition * bins, bins);
}

std::vector<RecoProfile::JointDifference> RecoProfile::joint_differences(
    const RecoProfile& other) const {
  std::vector<JointDifference> all;
  if (!joint || joint != other.joint) return all;
  std::size_t first = conditions() * bins;
  for (const std::size_t condition : joint->conditions) {
    all.push_back({difference_in(other, first, bins), condition, condition});
    first += bins;
  }
  for (const auto& [one, another] : joint->pairs()) {
    all.push_back({difference_in(other, first, cells_of_pair), one, another});
    first += cells_of_pair;
  }
  return all;
}

RecoProfile::Difference RecoProfile::difference_in(const RecoProfile& other, std::size_t first,
                                                   std::size_t count) const {
  const auto total = [&](const std::vector<double>& values) {
    return std::accumulate(&values[first], &values[first] + count, 0.0);
  };
  const double ours = total(sums), theirs = total(other.sums);
  const double our_squares = total(squares), their_squares = total(other.squares);
  // χ² needs a few events in each bin.
  constexpr double min_events = 30;
  if (!(ours > 0 && theirs > 0 && theirs * theirs >= min_events * their_squares)) return {0, 0};

  double chi2 = 0, distance = 0, freedom = -1;
  for (std::size_t bin = first; bin < first + count; ++bin) {
    const double gap = sums[bin] / ours - other.sums[bin] / theirs;
    // Their variance is what our shares predict, or what their weights show if that is more. They
    // may have weights like ours, or even ones where ours fall steeply, so both are tried.
    const double their_weight =
        other.sums[bin] > 0 ? other.squares[bin] / other.sums[bin] : their_squares / theirs;
    const double expected =
        std::max(squares[bin] / our_squares * their_squares,
                 sums[bin] / ours * theirs * std::min(their_weight, their_squares / theirs));
    const double variance =
        squares[bin] / (ours * ours) + std::max(expected, other.squares[bin]) / (theirs * theirs);
    if (variance == 0) continue;
    chi2 += gap * gap / variance;
    distance += std::abs(gap) / 2;
    ++freedom;
  }
  if (freedom < 1) return {0, 0};
  return {chi2_significance(chi2, freedom), distance};
}

void RecoProfile::store(const std::string& name, TensorFile& file) const {
  for (const auto& [part, values] : {std::pair{"sums", &sums}, {"squares", &squares}}) {
    const auto end = values->begin() + static_cast<std::ptrdiff_t>(conditions() * bins);
    file.put(name + "." + part, std::vector(values->begin(), end), {conditions(), bins});
    if (joint) file.put(name + ".joint." + part, std::vector(end, values->end()));
  }
  if (!joint) return;
  const auto& [indices, quartiles, residuals] = *joint;
  file.put(name + ".joint.conditions", std::vector<std::int64_t>(indices.begin(), indices.end()));
  file.put(name + ".joint.quartiles", quartiles, {indices.size(), 3});
  file.put(name + ".joint.residuals", residuals, {indices.size(), indices.size() + 1});
}

RecoProfile RecoProfile::restore(const std::string& name, const TensorFile& file,
                                 std::size_t conditions) {
  RecoProfile profile(conditions, restore_joint_view(name + ".joint", file, conditions));
  for (const auto& [part, values] :
       {std::pair{"sums", &profile.sums}, {"squares", &profile.squares}}) {
    auto stored = file.get<double>(name + "." + part);
    if (profile.joint) {
      std::ranges::copy(file.get<double>(name + ".joint." + part), std::back_inserter(stored));
    }
    require_sound(stored.size() == values->size(), "the profile");
    *values = std::move(stored);
  }
  return profile;
}

}  // namespace unsmear

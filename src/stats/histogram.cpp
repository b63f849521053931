#include "unsmear/stats/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace unsmear {
namespace {

/// Makes a histogram from sums in the order of `bin_of`: underflow, the bins, overflow, undefined.
Histogram from_sums(const std::vector<double>& sums, const std::vector<double>& squares) {
  const std::size_t bins = sums.size() - 3;
  Histogram result{.underflow = sums[0], .overflow = sums[bins + 1], .undefined = sums[bins + 2]};
  for (std::size_t bin = 1; bin <= bins; ++bin) {
    result.contents.push_back(sums[bin]);
    result.errors.push_back(std::sqrt(squares[bin]));
  }
  return result;
}

std::optional<std::size_t> even_bin(double value, const std::vector<double>& edges) {
  if (!(value >= edges.front() && value < edges.back())) return std::nullopt;
  const std::size_t bins = edges.size() - 1;
  const double place = (value - edges.front()) / (edges.back() - edges.front());
  return std::min(static_cast<std::size_t>(place * static_cast<double>(bins)), bins - 1);
}

}  // namespace

Histogram histogram(std::span<const double> values, WeightedRows rows,
                    std::span<const double> edges) {
  std::vector<double> sums(edges.size() + 2);
  std::vector<double> squares(sums.size());
  for (const auto& [row, weight] : rows) {
    const std::size_t bin = bin_of(values[row], edges);
    sums[bin] += weight;
    squares[bin] += weight * weight;
  }
  return from_sums(sums, squares);
}

UnfoldedHistogram unfolded_histogram(const RankedSamples& posterior, WeightedRows rows,
                                     std::span<const double> edges) {
  const std::size_t size = edges.size() + 2;
  std::vector<double> shares(size), sums(size), squares(size);
  std::vector<double> truth(size), truth_squares(size), products(size);
  for (const auto& [row, weight] : rows) {
    posterior.bin_shares(row, edges, shares);
    for (std::size_t bin = 0; bin < size; ++bin) {
      const double part = weight * shares[bin];
      sums[bin] += part;
      squares[bin] += part * part;
    }
    const std::size_t bin = bin_of(posterior.truth()[row], edges);
    truth[bin] += weight;
    truth_squares[bin] += weight * weight;
    products[bin] += weight * weight * shares[bin];
  }

  UnfoldedHistogram result{.histogram = from_sums(sums, squares)};
  result.ratio.resize(edges.size() - 1);
  for (std::size_t bin = 1; bin < edges.size(); ++bin) {
    if (!(truth[bin] > 0)) continue;
    const double ratio = sums[bin] / truth[bin];
    const double r = std::max(ratio, 1.0);
    const double variance = squares[bin] - 2 * r * products[bin] + r * r * truth_squares[bin];
    result.ratio[bin - 1] = Estimate{ratio, std::sqrt(std::max(variance, 0.0)) / truth[bin]};
  }
  return result;
}

Histogram2D::Histogram2D(std::vector<double> x, std::vector<double> y)
    : x_edges(std::move(x)),
      y_edges(std::move(y)),
      contents((x_edges.size() - 1) * (y_edges.size() - 1)) {}

void Histogram2D::fill(double x, double y, double weight) {
  const auto column = even_bin(x, x_edges);
  const auto row = even_bin(y, y_edges);
  if (column && row) contents[*row * (x_edges.size() - 1) + *column] += weight;
}

std::optional<double> Histogram2D::correlation() const {
  // The coefficient does not depend on scale or offset, so bin numbers stand in for the centres.
  const std::size_t columns = x_edges.size() - 1;
  double total = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;
  for (std::size_t row = 0; row + 1 < y_edges.size(); ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      const double weight = contents[row * columns + column];
      const auto u = static_cast<double>(column);
      const auto v = static_cast<double>(row);
      total += weight;
      x += weight * u;
      y += weight * v;
      xx += weight * u * u;
      yy += weight * v * v;
      xy += weight * u * v;
    }
  }
  if (!(total > 0)) return std::nullopt;
  x /= total;
  y /= total;
  const double x_variance = xx / total - x * x;
  const double y_variance = yy / total - y * y;
  if (!(x_variance > 1e-9 && y_variance > 1e-9)) return std::nullopt;
  return (xy / total - x * y) / std::sqrt(x_variance * y_variance);
}

}  // namespace unsmear

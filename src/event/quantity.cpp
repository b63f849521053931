#include "unsmear/event/quantity.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/event/schema.hpp"

namespace unsmear {

double Quantity::value(const double* row) const {
  const auto at = [&](std::size_t offset) { return FourVector::load(row + offset); };
  const auto sum = [&] { return total_at(offsets, row); };
  double result = 0;
  switch (kind) {
    case Kind::number:
      return row[offsets[0]];
    case Kind::pt:
      return sum().pt();
    case Kind::energy:
      return sum().e;
    case Kind::mass:
      return sum().mass();
    case Kind::eta:
      return sum().eta();
    case Kind::abs_eta:
      return std::abs(sum().eta());
    case Kind::abs_rapidity:
      return std::abs(sum().rapidity());
    case Kind::delta_r:
      return delta_r(at(offsets.front()), at(offsets.back()));
    case Kind::abs_delta_eta:
      return std::abs(at(offsets.front()).eta() - at(offsets.back()).eta());
    case Kind::leading_pt:
      for (const auto offset : offsets) result = std::max(result, at(offset).pt());
      break;
    case Kind::scalar_pt:
      for (const auto offset : offsets) result += at(offset).pt();
      break;
    case Kind::spacelike:
      for (const auto offset : offsets) {
        const double momentum = at(offset).momentum().norm();
        result = std::max(result, 1 - (at(offset).e + 2) / (momentum + 2));
      }
  }
  return result;
}

std::vector<double> Quantity::values(std::span<const double> rows, std::size_t width) const {
  std::vector<double> all(rows.size() / width);
  for (std::size_t e = 0; e < all.size(); ++e) all[e] = value(&rows[e * width]);
  return all;
}

}  // namespace unsmear

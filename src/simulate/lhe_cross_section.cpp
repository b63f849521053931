#include "unsmear/simulate/lhe_cross_section.hpp"

#include <cmath>
#include <sstream>

#include "unsmear/base/real_numbers.hpp"
#include "unsmear/io/text/lhe_text.hpp"

namespace unsmear {
namespace {

struct LheWeight {
  double value = 0;  ///< XWGTUP.
  /// Sherpa's count of the phase-space points that it tried for this event, itself included.
  std::optional<double> trials;
};

LheWeight weight_of_event(const std::string& event) {
  LheWeight weight;
  const auto tag_end = event.find('>');
  std::istringstream numbers(event.substr(tag_end + 1));
  double particles = 0, process = 0;
  numbers >> particles >> process >> weight.value;
  if (const auto name = event.find(" trials"); name < tag_end) {
    std::istringstream(event.substr(event.find_first_of("'\"", name) + 1)) >>
        weight.trials.emplace();
  }
  return weight;
}

}  // namespace

std::optional<CrossSection> LheInit::stated_cross_section() const {
  CrossSection sum{0, 0};
  for (const auto& [value, error] : processes) {
    if (value == -1 || (value == 1 && error == 1)) return std::nullopt;
    sum = {sum.value + value, std::hypot(sum.error, error)};
  }
  // Only a negative IDWTUP allows negative weights, and so a negative sum.
  if (sum.value == 0 || (sum.value < 0 && strategy > 0)) return std::nullopt;
  return sum;
}

std::optional<CrossSection> cross_section_of_file(const std::filesystem::path& path,
                                                  const LheInit& init) {
  const auto stated = init.stated_cross_section();
  const bool has_weights_in_pb = std::abs(init.strategy) == 4;
  if (stated && !has_weights_in_pb) return stated;

  // σ = Σ w / N is the mean over all N trials, of which the rejected ones have w = 0.
  double sum = 0, squares = 0, trials = 0;
  bool has_only_signs = true;
  io::LheText file(path);
  while (const auto event = file.next_event()) {
    const auto weight = weight_of_event(with_c_exponents(*event));
    has_only_signs = has_only_signs && std::abs(weight.value) == 1;
    if (has_weights_in_pb && !weight.trials && !has_only_signs) return std::nullopt;
    sum += weight.value;
    squares += weight.value * weight.value;
    trials += weight.trials.value_or(1);
  }
  // Weights of ±1 say nothing about the cross section.
  if (has_only_signs) return stated.value_or(CrossSection());
  return mean_weight(sum, squares, trials);
}

}  // namespace unsmear

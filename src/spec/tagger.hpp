#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/spec/measurement.hpp"

namespace unsmear {

/// How a tagger is kept from sculpting the protected variables of the background.
enum class TagMethod {
  quantile,   ///< The score becomes its quantile among background with the same protected values.
  plain,      ///< Not at all.
  drop,       ///< The classifier does not see them.
  planing,    ///< Both classes are reweighted to the same distribution of them.
  adversary,  ///< The classifier is penalised where a second network infers them from the score.
  disco,      ///< It is penalised by their distance correlation with the score.
};

/// What an adversary predicts: shares of bins, a mixture of normals, or the mean.
enum class AdversaryKind { binned, mixture, regression };

/// The card's [tagger] and [background]. The inputs are its [reco], and the label its [truth].
struct TaggerSpec {
  TagMethod method = TagMethod::quantile;
  std::vector<std::string> protect;  ///< Entries of [reco].
  std::vector<std::string> hide;     ///< Entries of [reco] that the classifier does not see.
  /// For protected variables: the range of the histograms in which sculpting is measured.
  std::map<std::string, std::array<double, 2>> ranges;
  double efficiency = 0.5;  ///< For the signal, of the cut at which sculpting is judged.
  /// The tolerable Jensen-Shannon divergence [bits] between passing and failing background, beyond
  /// that of a random cut. Empty: from the size of the sample.
  std::optional<double> jsd;
  std::optional<double> lambda;     ///< The penalty's weight. Empty: found from `jsd`.
  std::optional<std::size_t> bins;  ///< Of each protected variable, in planing or an adversary.
  AdversaryKind adversary = AdversaryKind::binned;
  /// With these files, `data.files` hold only signal. Without a weight, `data.weight` applies.
  BackgroundSpec background;

  [[nodiscard]] bool has_penalty() const {
    return method == TagMethod::adversary || method == TagMethod::disco;
  }
};

}  // namespace unsmear

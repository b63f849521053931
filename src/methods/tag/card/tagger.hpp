#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/spec/analysis.hpp"
#include "unsmear/spec/input_roles.hpp"

namespace unsmear {

/// How a tagger is kept from sculpting the protected variables of the background.
enum class TagMethod {
  quantile,   ///< The score becomes its quantile among background with the same protected values.
  plain,      ///< The tagger is free to sculpt them.
  drop,       ///< The classifier does not see them.
  planing,    ///< Both classes are reweighted to the same distribution of them.
  adversary,  ///< The classifier is penalised where a second network infers them from the score.
  disco,      ///< It is penalised by their distance correlation with the score.
};
constexpr const char* spelled(TagMethod) { return "quantile plain drop planing adversary disco"; }

/// What an adversary predicts: shares of bins, a mixture of normals, or the mean.
enum class AdversaryKind { binned, mixture, regression };
constexpr const char* spelled(AdversaryKind) { return "binned mixture regression"; }

/// The card's [tagger]. The inputs are its [reco], and the label its [truth].
struct TaggerSpec {
  TagMethod method = TagMethod::quantile;
  std::vector<std::string> protect;  ///< Entries of [reco].
  std::vector<std::string> hide;     ///< Entries of [reco] that the classifier does not see.
  /// For protected variables: the range of the histograms in which sculpting is measured.
  std::map<std::string, std::array<double, 2>> ranges;
  double efficiency = 0.5;  ///< The signal efficiency of the cut at which sculpting is judged.
  /// The tolerable Jensen-Shannon divergence [bits] between passing and failing background, beyond
  /// that of a random cut. Empty: `default_jsd_tolerance`.
  std::optional<double> jsd;
  std::optional<double> lambda;     ///< The penalty's weight. Empty: found from `jsd`.
  std::optional<std::size_t> bins;  ///< Per protected variable, in planing or an adversary.
  AdversaryKind adversary = AdversaryKind::binned;

  [[nodiscard]] bool has_penalty() const {
    return method == TagMethod::adversary || method == TagMethod::disco;
  }
  operator InputRoles() const { return {protect, hide, method == TagMethod::drop}; }
};

template <class Spec>
struct KeyTable;
const KeyTable<TaggerSpec>& tagger_keys();

/// A tagger's card with its own table read. With `background.files`, `data.files` hold only signal.
struct TaggerAnalysis : Analysis {
  /// Throws InputError for what a tagger cannot use.
  explicit TaggerAnalysis(const Analysis& card);
  /// Writes `spec` into the card's tables, which are what a model stores. Throws InputError where
  /// it leaves no input to tag by.
  TaggerAnalysis(Analysis card, TaggerSpec spec);

  /// Changes how a trained model reads and judges events, as `override_reading` does. Test events
  /// may be labelled either way, and never include the training's background.
  [[nodiscard]] TaggerAnalysis overridden(std::span<const std::string> overrides) const;

  TaggerSpec tagger;
};

}  // namespace unsmear

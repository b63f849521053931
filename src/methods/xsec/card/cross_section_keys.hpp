#pragma once

#include "unsmear/spec/keys.hpp"
#include "unsmear/xsec/card/cross_section.hpp"

// The keys of the card of `xsec`. An entry is a table as the card has it, where that differs from
// what `CrossSectionSpec` keeps.

namespace unsmear {

/// The card's top level.
struct CrossSectionTables {
  std::optional<std::size_t> task;
  std::string analysis;
  std::vector<std::string> overrides;
  std::string corrections;
  std::optional<Deferred> luminosity, data, pseudo_data, simulation, backgrounds, fiducial,
      observables, systematics, predictions, stress, method, uncertainties, checks, output;
};

struct LuminosityEntry {
  std::optional<double> inverse_fb, inverse_pb;
  double uncertainty = 0;
};

struct SampleEntry : SampleSpec {
  std::optional<Deferred> backgrounds;
};

struct ObservableEntry : BinnedObservable {
  std::optional<Deferred> given_edges, given_slices;
};

struct SystematicEntry {
  std::optional<Deferred> up, down, alternative, each, members;
  std::optional<SourceRule> rule;
  std::optional<double> confidence_level;  ///< [%]
  bool profile = false;
};

/// A prediction that has numbers in place of events.
struct PredictionEntry {
  std::optional<Deferred> values, errors;
};

/// Takes an expression. A number must have been turned into its text.
Takes<std::string> weight_expression();
Takes<std::vector<double>> rising_edges();
/// Returns the rules that a card may name. The others follow from its sides.
std::vector<std::string> named_rules();

const KeyTable<CrossSectionTables>& cross_section_keys();
const KeyTable<LuminosityEntry>& luminosity_keys();
const KeyTable<SampleEntry>& sample_keys();
const KeyTable<ObservableEntry>& observable_keys();
const KeyTable<BinnedObservable::Slices>& slice_keys();
const KeyTable<SystematicEntry>& systematic_keys();
const KeyTable<PredictionEntry>& prediction_keys();

const KeyTable<CrossSectionSpec>& method_keys();
const KeyTable<CrossSectionSpec>& uncertainty_keys();
const KeyTable<CrossSectionSpec>& check_keys();
const KeyTable<CrossSectionSpec>& output_keys();

}  // namespace unsmear

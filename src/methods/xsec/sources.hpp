#pragma once

#include <span>
#include <string>
#include <vector>

#include "unsmear/xsec/card/cross_section.hpp"
#include "unsmear/xsec/checks/cross_sections.hpp"

// From the results of systematic variations to covariances. With dₖ the shift of member k from the
// nominal values, times the source's `scale`, the rules are:
//
//   up_down        (d₊ d₊ᵀ + d₋ d₋ᵀ) / 2
//   one_sided      d dᵀ
//   envelope       In each bin the largest |dₖ|, with the correlations of Σ dₖ dₖᵀ. One shift of
//                  all bins together would lose the members' differences in shape.
//   replicas       The sample covariance of the members, about their own mean.
//   hessian        Σ dₖ dₖᵀ
//   hessian_pairs  Σ (d₂ₖ − d₂ₖ₊₁)(d₂ₖ − d₂ₖ₊₁)ᵀ / 4

namespace unsmear {

/// Applies the source's rule. `members` holds the values that each of `spec.members` leads to.
CrossSections::Source systematic_source(const SystematicSpec& spec, const BinValues& nominal,
                                        std::span<const BinValues> members);

/// Applies all rules. `varied` holds the values of all members, source after source, as
/// `CrossSectionSpec::variations` lists them.
std::vector<CrossSections::Source> systematic_sources(std::span<const SystematicSpec> specs,
                                                      const BinValues& nominal,
                                                      std::span<const BinValues> varied);

/// Returns the luminosity, with the members "up" and then "down".
SystematicSpec luminosity_source();

/// Returns the dataset of weights.h5 that holds a member: weight_SOURCE_MEMBER.
std::string weight_name(const std::string& source, const std::string& member);

/// Returns the attribute `sources` of weights.h5, as JSON. It lists the luminosity, where that has
/// an uncertainty, and then the card's systematic sources:
///
///     {"pdf": {"rule": "hessian", "members": ["1", "2"], "scale": 1.0}}
std::string sources_attribute(const CrossSectionSpec& spec);

/// Reads that attribute. Throws InputError for any other text.
std::vector<SystematicSpec> sources_from_attribute(const std::string& text);

}  // namespace unsmear

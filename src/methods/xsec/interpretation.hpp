#pragma once

#include <span>
#include <vector>

#include "unsmear/xsec/card/cross_section.hpp"
#include "unsmear/xsec/checks/cross_sections.hpp"

// What follows from a result's values and covariances alone.

namespace unsmear {

/// Divides each bin by the sum S of its own spectrum's bins, nᵢ = vᵢ / S. A covariance becomes J C
/// Jᵀ with Jᵢₖ = (δᵢₖ − nᵢ) / S, so it loses one rank in each spectrum. An envelope is not linear,
/// and is taken anew of its normalised members. Throws InputError where a sum is not positive.
CrossSections normalised(const CrossSections& result, std::span<const SystematicSpec> systematics);

/// Returns, for each source, the number of replicas whose sample covariance it is. That is 0 for
/// one that is propagated or follows a rule, as such a covariance has no noise. Needs an absolute
/// result.
std::vector<std::size_t> replica_counts(const CrossSections& result);

/// Returns the degrees of freedom ν of the Wishart distribution that comes nearest to that of
/// `total`, a covariance of these p bins of which some sources, s, are the sample covariances Cₛ of
/// Rₛ replicas (Krishnamoorthy and Yu 2004). With Aₛ = Cₛ total⁻¹,
///
///     ν = (p + p²) / Σₛ [tr(Aₛ²) + (tr Aₛ)²] / (Rₛ − 1).
///
/// It is infinite without such sources, and 0 where `total` is singular. It is also 0 where a
/// statistical source has fewer than 2p replicas, as Aₛ then hides much of that source's share.
double replicas_freedom(const CrossSections& result, std::span<const std::size_t> replicas,
                        std::span<const std::size_t> indices, const DenseMatrix& total);

/// Returns χ² = dᵀ (C + P)⁻¹ d for each prediction and each observable that it covers, where d is
/// their difference, C the total covariance and P the prediction's own. A normalised spectrum
/// leaves out one bin, and it does not matter which. The p-value is that of Hotelling's T² where
/// `replicas` make C noisy. There is no test without the data's uncertainty, or where ν < 2p.
std::vector<CrossSections::Comparison> compare_with_predictions(
    const CrossSections& result, std::span<const std::size_t> replicas);

/// Sets `comparisons` and `normalised`, once the sources are complete.
void interpret(std::span<const SystematicSpec> systematics, CrossSections& result);

}  // namespace unsmear

#include "unsmear/tag/scan_plan.hpp"

#include <cmath>

#include "unsmear/spec/tagger_json.hpp"
#include "unsmear/tag/lambda_search.hpp"
#include "unsmear/tag/training_settings.hpp"

namespace unsmear {

std::vector<TaggerSpec> plan_scan(const TaggerSpec& card, std::size_t points) {
  using enum TagMethod;
  std::vector<TaggerSpec> plan;
  const auto add = [&](TagMethod method, AdversaryKind kind = AdversaryKind::binned) {
    TaggerSpec tagger = card;
    tagger.method = method;
    tagger.adversary = kind;
    tagger.lambda.reset();
    if (method != card.method || kind != card.adversary) tagger.bins.reset();
    if (!tagger.has_penalty()) return plan.push_back(tagger);
    // From a thirtieth of the typical value to three times it.
    for (std::size_t i = points; i-- > 0;) {
      const double below =
          points > 1 ? static_cast<double>(i) / static_cast<double>(points - 1) : 0.25;
      tagger.lambda = rounded_lambda(3 * typical_lambda(tagger) / std::pow(100, below));
      plan.push_back(tagger);
    }
  };
  for (const auto method : {quantile, plain, drop, planing, disco}) add(method);
  for (const auto kind :
       {AdversaryKind::binned, AdversaryKind::mixture, AdversaryKind::regression}) {
    add(adversary, kind);
  }
  return plan;
}

std::string scan_name(const TaggerSpec& tagger) {
  auto name = spelling(tagger.method);
  if (tagger.method == TagMethod::adversary) name += "_" + spelling(tagger.adversary);
  return tagger.lambda ? formatted("{}_{:g}", name, *tagger.lambda) : name;
}

}  // namespace unsmear

#include "unsmear/xsec/sources.hpp"

#include <algorithm>
#include <cassert>

#include "unsmear/base/setting.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Returns Σ d dᵀ.
DenseMatrix sum_of_squares(std::span<const BinValues> shifts) {
  auto sum = mean_square_of(shifts);
  for (double& value : sum.values) value *= static_cast<double>(shifts.size());
  return sum;
}

std::vector<BinValues> half_differences(std::span<const BinValues> shifts) {
  std::vector<BinValues> halves;
  for (std::size_t k = 0; k + 1 < shifts.size(); k += 2) {
    for (double& value : halves.emplace_back(minus(shifts[k], shifts[k + 1]))) value /= 2;
  }
  return halves;
}

void set_envelope(std::span<const BinValues> shifts, CrossSections::Source& source) {
  const std::size_t size = shifts[0].size();
  source.up = source.down = BinValues(size);
  BinValues errors(size);
  for (std::size_t i = 0; i < size; ++i) {
    for (const auto& shift : shifts) {
      source.up[i] = std::max(source.up[i], shift[i]);
      source.down[i] = std::min(source.down[i], shift[i]);
    }
    errors[i] = std::max(source.up[i], -source.down[i]);
  }
  source.covariance = correlation_of(mean_square_of(shifts));
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) source.covariance(i, j) *= errors[i] * errors[j];
  }
}

bool members_fit_rule(const SystematicSpec& source) {
  const auto& members = source.members;
  switch (source.rule) {
    case SourceRule::up_down:
      return std::ranges::is_permutation(members, luminosity_source().members);
    case SourceRule::one_sided:
      return members.size() == 1;
    case SourceRule::replicas:
      return members.size() > 1;
    case SourceRule::hessian_pairs:
      return !members.empty() && members.size() % 2 == 0;
    default:
      return !members.empty();
  }
}

}  // namespace

CrossSections::Source systematic_source(const SystematicSpec& spec, const BinValues& nominal,
                                        std::span<const BinValues> members) {
  assert(members.size() == spec.members.size() && members_fit_rule(spec));
  CrossSections::Source source{.name = spec.name,
                               .kind = CrossSections::Source::Kind::systematic,
                               .variants = {members.begin(), members.end()},
                               .labels = spec.members};
  auto shifts = source.variants;
  for (auto& shift : shifts) {
    for (std::size_t i = 0; i < shift.size(); ++i) shift[i] = spec.scale * (shift[i] - nominal[i]);
  }
  switch (spec.rule) {
    case SourceRule::up_down:
      source.up = shifts[spec.members[0] == "up" ? 0 : 1];
      source.down = shifts[spec.members[0] == "up" ? 1 : 0];
      source.covariance = mean_square_of(shifts);
      break;
    case SourceRule::envelope:
      set_envelope(shifts, source);
      break;
    case SourceRule::replicas:
      source.covariance = covariance_of(shifts);
      break;
    case SourceRule::one_sided:
    case SourceRule::hessian:
      source.covariance = sum_of_squares(shifts);
      break;
    case SourceRule::hessian_pairs:
      source.covariance = sum_of_squares(half_differences(shifts));
      break;
  }
  return source;
}

std::vector<CrossSections::Source> systematic_sources(std::span<const SystematicSpec> specs,
                                                      const BinValues& nominal,
                                                      std::span<const BinValues> varied) {
  std::vector<CrossSections::Source> sources;
  for (const auto& spec : specs) {
    assert(spec.members.size() <= varied.size());
    sources.push_back(systematic_source(spec, nominal, varied.first(spec.members.size())));
    varied = varied.subspan(spec.members.size());
  }
  assert(varied.empty());
  return sources;
}

SystematicSpec luminosity_source() { return {"luminosity", SourceRule::up_down, {"up", "down"}}; }

std::string weight_name(const std::string& source, const std::string& member) {
  return "weight_" + source + "_" + member;
}

std::string sources_attribute(const CrossSectionSpec& spec) {
  auto sources = spec.systematics;
  if (spec.luminosity_uncertainty > 0) sources.insert(sources.begin(), luminosity_source());
  Json json = Json::object();
  for (const auto& source : sources) {
    json[source.name] = {
        {"rule", spelling(source.rule)}, {"members", source.members}, {"scale", source.scale}};
  }
  return json_text(json);
}

std::vector<SystematicSpec> sources_from_attribute(const std::string& text) {
  if (!Json::accept(text)) throw InputError("the attribute 'sources' is not JSON");
  const Json json = parse_json(text);
  std::vector<SystematicSpec> sources;
  for (const auto& [name, table] : Setting(json, "sources").entries()) {
    sources.push_back({name, table["rule"].choice<SourceRule>(), table["members"].texts()});
    if (const auto scale = table.find("scale")) sources.back().scale = scale->number(0);
    if (!members_fit_rule(sources.back())) table["members"].refuse("members that fit its rule");
  }
  return sources;
}

}  // namespace unsmear

#include "unsmear/baselines/card/mmd.hpp"

#include <algorithm>

#include "unsmear/base/json.hpp"

namespace unsmear {
namespace {

Takes<std::vector<double>> kernel_widths() {
  return {"Up to 16 numbers", [](const Setting& value) {
            std::vector<double> all;
            for (const auto& width : value.list()) all.push_back(width.number(1e-3, 1e5));
            if (all.empty() || all.size() > 16) value.refuse("1 to 16 widths");
            return all;
          }};
}

}  // namespace

const KeyTable<MmdSpec>& mmd_keys() {
  using Own = MmdSpec;
  static const KeyTable<Own> table{
      "[mmd]",
      {
          Key("masses", &Own::masses, takes::texts(),
              "The resonances whose masses are compared, each by itself. It needs Cartesian "
              "coordinates.")
              .required(),
          Key("kernel", &Own::kernel, takes::choice<MmdKernel>(),
              "σ² / (σ² + r²), or exp(−r² / 2σ²)."),
          Key("widths", &Own::widths, kernel_widths(),
              "The σ in GeV, over which the kernel is summed."),
          Key("lambda", &Own::weight, takes::number(0, 1e9),
              "The factor of MMD² in the loss. A larger one gives a narrower peak, and worse "
              "single events."),
          Key("conditional", &Own::conditional, takes::flag(),
              "Compares only events with like conditions."),
          Key("ridge", &Own::ridge, takes::number(1e-5, 1e3),
              "What the conditional MMD adds to the diagonal of the conditions' kernel matrix, for "
              "each event and condition."),
      }};
  return table;
}

MmdSpec read_mmd(const Analysis& analysis) {
  const Json tables = parse_json(analysis.method_tables);
  const auto table = Setting(tables, "").find("mmd");
  if (!table) return {};
  auto mmd = mmd_keys().read(*table);
  if (mmd.masses.empty()) (*table)["masses"].refuse("at least one resonance");
  for (const auto& name : mmd.masses) {
    if (std::ranges::count(analysis.resonances, name, &ResonanceSpec::name) == 0) {
      throw InputError("mmd.masses names '{:.80}', which is not in [resonances]", name);
    }
  }
  return mmd;
}

Analysis with_checked_mmd(Analysis analysis) {
  const auto mmd = read_mmd(analysis);
  if (mmd.masses.empty()) return analysis;
  const auto& network = analysis.network;
  const char* by_likelihood = "a flow that is trained by its likelihood alone";
  require(network.ensemble == 1, "network.ensemble", "flows without [mmd] or Bayesian weights");
  require(network.coordinates == CoordinateKind::cartesian, "[mmd]",
          R"(network.coordinates = "cartesian"; physics coordinates hold each mass already)");
  require(mmd.ridge == MmdSpec().ridge || mmd.conditional, "mmd.ridge", "mmd.conditional = true");
  require(network.method != NetworkMethod::vae, "[mmd]", "a flow, an INN or a GAN");
  require(!mmd.conditional || analysis.task != Task::generate, "mmd.conditional",
          "something to condition on, which a generator lacks");
  require(!network.bayesian.value_or(false), "network.bayesian", by_likelihood);
  require(analysis.training.dropout == 0, "training.dropout", by_likelihood);
  analysis.method_tables = json_text({{"mmd", mmd_keys().write(mmd)}});
  return analysis;
}

}  // namespace unsmear

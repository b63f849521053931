// Mutates expressions and model files: unsmear_fuzz ROUNDS SEED. Each must work or be refused with
// an InputError. `make fuzz` runs it under the sanitizers.

#include <functional>
#include <iostream>

#include "support/random_flow.hpp"
#include "support/toy_process.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/expr/binding.hpp"
#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear::test {
namespace {

template <class T>
const T& pick(const std::vector<T>& candidates, Random& random) {
  return candidates[random.below(candidates.size())];
}

std::string with_bytes_changed(std::string text, std::size_t within, Random& random) {
  const std::size_t at = random.below(std::min(within, text.size()));
  const auto how = random.below(4);
  if (how == 0) text[at] = static_cast<char>(random.bits());
  if (how == 1) text[at] = static_cast<char>('0' + random.below(10));
  if (how == 2) text.erase(at, random.below(5));
  if (how == 3) text.insert(at, text.substr(random.below(text.size()), random.below(12)));
  return text;
}

/// Mostly well formed, so that it reaches the evaluator.
std::string random_expression(int depth, Random& random) {
  static const std::vector<std::string> leaves{"x", "jets", "jets", "list",  "matrix", "0",
                                               "1", "-1",   "2.5",  "1e308", "0/0",    "1/0"};
  static const std::vector<std::string> forms{
      "pt(@)",         "mass(@)",   "sort(@)",  "sort(@, @)",   "merge(@, @)",
      "take(@, @)",    "finite(@)", "sum(@)",   "count(@)",     "numbers(@)",
      "min(@)",        "max(@, @)", "any(@)",   "ptetaphim(@)", "epxpypz(@, @, @, @)",
      "delta_r(@, @)", "(@)[@]",    "(@)[@:@]", "(@)[:@]",      "@ + @",
      "@ * @",         "@ < @ < @", "not @"};
  if (depth == 0 || random.below(4) == 0) return pick(leaves, random);
  std::string text;
  for (const char c : pick(forms, random)) {
    text += c == '@' ? random_expression(depth - 1, random) : std::string(1, c);
  }
  return text;
}

void try_expression(Random& random) {
  static const Batch batch{3,
                           {{"x", {{1, NAN, -2}}},
                            {"list", {{1, 0, 1}, 1, {0, 2, 2, 3}}},
                            {"matrix", Column::lists(std::vector(18, 2.0), 2, 3)},
                            {"jets", {{5, 3, 0, 4, 0, 0, 0, 0, 2, 1, 1, 1}, 4, {0, 2, 2, 3}}}}};
  static const ColumnSchema schema{
      {"x"}, {"list", {}, true}, {"matrix", {}, false, {2, 3}}, {"jets", {}, true, {4}}};
  const auto find = [](std::string_view name) {
    const auto found = std::ranges::find(schema, name, &ColumnInfo::name);
    return found != schema.end() ? &*found : nullptr;
  };
  auto text = random_expression(3, random);
  if (random.below(4) == 0) text = with_bytes_changed(text, text.size(), random);
  const auto expression = Binder(schema, find, [](std::string_view) {}, 1e-3).bind(text);
  has_momentum_unit(expression);
  if (evaluate(expression, batch).events() != batch.events) {
    throw std::logic_error("events are lost by " + text);
  }
}

void change_json(Json& json, Random& random) {
  static const std::vector<Json> values{0,
                                        1,
                                        2,
                                        3,
                                        5,
                                        13,
                                        16,
                                        17,
                                        31,
                                        1024,
                                        -1,
                                        1e300,
                                        0.5,
                                        true,
                                        nullptr,
                                        "decay",
                                        "closing",
                                        "number",
                                        "collection",
                                        "affine",
                                        "l1[9]",
                                        Json::array(),
                                        Json::object(),
                                        Json::array({0, 0, 1})};
  Json* place = &json;
  while (place->is_structured() && !place->empty() && random.below(12) != 0) {
    const auto child =
        std::next(place->begin(), static_cast<std::ptrdiff_t>(random.below(place->size())));
    if (random.below(30) == 0) {
      place->erase(child);
      return;
    }
    place = &*child;
  }
  *place = pick(values, random);
}

void try_model(const std::string& original, Random& random) {
  auto file = TensorFile::parse(original);
  const auto how = random.below(8);
  if (how == 0) {
    auto& tensor = std::next(file.tensors.begin(),
                             static_cast<std::ptrdiff_t>(random.below(file.tensors.size())))
                       ->second;
    std::visit(
        [&](auto& values) {
          values.resize(random.below(2) == 0 ? values.size() : random.below(values.size() + 2));
          if (!values.empty()) {
            values[random.below(values.size())] = static_cast<int>(random.below(40)) - 5;
          }
          tensor.shape = {values.size()};
        },
        tensor.values);
  } else if (how > 1) {
    auto json = parse_json(file.description);
    change_json(how > 4 ? json["coordinates"] : json, random);
    file.description = json_text(json);
  }
  Model model = Model::parse(
      how == 1 ? with_bytes_changed(original, random.below(2) == 0 ? 16 : 30000, random)
               : file.serialise());
  if (model.is_bayesian() && random.below(2) == 0) model = model.sampled(1);
  if (std::holds_alternative<Inn>(model.parts().sampler) && random.below(2) == 0)
    model = model.folding();

  std::vector<double> reco(model.given_schema().width(), 2),
      truth(10 * model.sampled_schema().width());
  static const auto sample = toy_zw(1, 2);
  std::copy_n(sample.reco[0], std::min<std::size_t>(reco.size(), 17), reco.begin());
  std::uint8_t flags = 0;
  model.sample_rows(reco, {10}, truth, {&flags, 1});
  if (model.parts().has_density()) std::ignore = model.log_density_rows(truth, reco);
  fill_output_columns(model.parts().outputs, model.sampled_schema(), truth, 1);
}

std::string toy_model() {
  const auto coordinates = Coordinates::fit(toy_zw_card(), toy_zw(200, 1));
  auto layout = lay_out_flow(
      {2, Coupling::affine_spline, 3, std::vector<std::size_t>{3}, std::vector<std::size_t>{2}}, 10,
      coordinates.conditions.size());
  layout.blocks[1].transform.spline = SplineKind::cubic;
  return Model({{toy_zw_card()},
                coordinates,
                Flow(layout, random_parameters(layout, 1), random_spread(layout)),
                {{{"parton", Storage::float32, false, {4, 4}}, {"lm", "lp", "q1", "q2"}}},
                RecoProfile(layout.conditions)})
      .serialise();
}

Coordinates unmixed_cartesian(const Analysis& card, const Dataset& sample) {
  auto c = Coordinates::cartesian(card, sample);
  const std::size_t size = c.targets.size();
  std::vector<double> identity(size * size);
  for (std::size_t i = 0; i < size; ++i) identity[i * size + i] = 1;
  c.whitening = {std::vector(size, 1.0), identity, identity};
  return c;
}

/// Returns an INN, a VAE and an ensemble.
std::vector<std::string> toy_baselines() {
  auto card = toy_zw_card();
  card.network.coordinates = CoordinateKind::cartesian;
  card.reco = {{"l1", "detector[0]", {"lm"}}};
  const auto toy = toy_zw(200, 1);
  Dataset sample{{toy.truth.schema}};
  sample.reco.schema.add("l1", Slot::Kind::particle, 1);
  for (std::size_t e = 0; e < toy.size(); ++e) sample.add(toy.truth[e], toy.reco[e], 1);
  const auto c = unmixed_cartesian(card, sample);
  sample.sampled_level = Level::reco;
  const auto reverse = unmixed_cartesian(card.as_fold(), sample);
  const auto stored = [&](const Sampler& sampler) {
    return Model({{card}, c, sampler, {}, RecoProfile(c.conditions.size())}).serialise();
  };
  const auto layout = lay_out_flow({.blocks = 2,
                                    .hidden = Indices{3},
                                    .conditioning = Indices{},
                                    .split = Split::all_in_one,
                                    .permutation = Permutation::soft},
                                   11, 1);
  const auto decoder = lay_out_mlp(c.conditions.size() + 2, Indices{3, 20}, Activation::relu);
  const auto small = lay_out_flow({.blocks = 2, .hidden = Indices{3}, .conditioning = Indices{}},
                                  c.targets.size(), c.conditions.size());
  return {stored(Inn{Flow(layout, random_parameters(layout, 1)),
                     Direction::to_data,
                     reverse,
                     {},
                     RecoProfile(reverse.conditions.size())}),
          stored(Generator{Mlp(decoder, normals(decoder.back().end(), 1, 0.1)), 2, true}),
          stored(FlowEnsemble{Flow(small, random_parameters(small, 1)),
                              Flow(small, random_parameters(small, 2))})};
}

void fuzz(const char* what, int rounds, const std::function<void()>& attempt) {
  int refused = 0;
  for (int i = 0; i < rounds; ++i) {
    try {
      attempt();
    } catch (const InputError&) {
      ++refused;
    }
  }
  std::cout << what << ": " << rounds - refused << " worked and " << refused << " were refused\n";
}

}  // namespace
}  // namespace unsmear::test

int main(int argc, char** argv) {
  using namespace unsmear::test;
  const std::vector<std::string> arguments(argv, argv + argc);
  const int rounds = std::stoi(arguments.at(1));
  unsmear::Random random(std::stoull(arguments.at(2)));
  fuzz("expressions", 40 * rounds, [&] { try_expression(random); });
  fuzz("models", rounds, [&, model = toy_model()] { try_model(model, random); });
  fuzz("baselines", rounds,
       [&, models = toy_baselines()] { try_model(pick(models, random), random); });
}

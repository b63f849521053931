// unsmear_bands CARD TRAINING_FILE TEST_FILE EVENTS TRAININGS FOLDER [SETTING=VALUE...]
//
// Trains Bayesian models on disjoint parts of a file, and compares their bands with the spread
// among them. It prints the tables of docs/method.md, and leaves the models in FOLDER.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>

#include "unsmear/base/quantile.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/io/reader.hpp"
#include "unsmear/io/writer.hpp"
#include "unsmear/jobs/jobs.hpp"
#include "unsmear/stats/band.hpp"
#include "unsmear/stats/binning.hpp"
#include "unsmear/unfold/observables.hpp"

namespace unsmear {
namespace {

constexpr std::size_t test_events = 10000;
constexpr std::size_t bins = 10;
constexpr std::size_t networks = 10;
constexpr std::size_t max_banded = 4;  ///< Models whose bands are averaged.

/// For each observable, the mean variance of its bins' relative contents among the models. Last
/// comes the median variance of an event's log density.
std::vector<double> variances(std::span<const Model> models, const Observables& observables,
                              const Dataset& events, const Draw& draw) {
  auto values = observables.blank();
  observables.append(events.truth.values, events.reco.values, events.truth.values, values);
  std::vector<std::vector<double>> densities;
  for (const auto& model : models) {
    std::vector<double> samples(draw.samples * events.truth.values.size());
    std::vector<std::uint8_t> flags(events.size());
    model.sample_rows(events.reco.values, draw, samples, flags);
    observables.append_network(samples, densities.size(), values);
    densities.push_back(model.log_density_rows(events.truth.values, events.reco.values));
  }

  std::vector<WeightedRow> rows;
  std::vector<double> result, of_events;
  const auto count = static_cast<double>(models.size());
  for (std::size_t e = 0; e < events.size(); ++e) {
    rows.push_back({e, bins / static_cast<double>(events.size())});
    double sum = 0, squares = 0;
    for (const auto& own : densities) {
      sum += own[e];
      squares += own[e] * own[e];
    }
    if (std::isfinite(sum)) of_events.push_back((squares - sum * sum / count) / (count - 1));
  }
  for (const auto& own : values) {
    auto edges = equal_population_cuts({own.truth, rows}, bins);
    edges.insert(edges.begin(), -INFINITY);
    edges.push_back(INFINITY);
    const auto band = network_band(own.networks, draw.samples, rows, edges);
    result.push_back(std::inner_product(band.begin(), band.end(), band.begin(), 0.0) / bins);
  }
  result.push_back(median(std::move(of_events)));
  return result;
}

void compare(const std::string& file, const std::vector<Model>& models) {
  const ModelParts& first = models.at(0).parts();
  Analysis analysis = first.analysis;
  use_files(analysis, {file}, {}, {});
  const Monitor monitor;
  EventReader source(analysis, EventReader::Levels::both, EventReader::Weight::required, monitor);
  const auto events = source.rows_of(source.next(test_events).value(), first.coordinates.sampled,
                                     first.coordinates.given);
  const Observables observables(analysis, first.coordinates);

  // Separate trainings make less of the common random numbers, and need more of them.
  const auto among = variances(models, observables, events, {.samples = 16});
  std::vector<double> within(among.size());
  const auto banded = std::span(models).first(std::min(models.size(), max_banded));
  for (const auto& model : banded) {
    std::vector<Model> sampled;
    sampled.reserve(networks);
    for (std::size_t n = 0; n < networks; ++n) sampled.push_back(model.sampled(n));
    std::ranges::transform(within, variances(sampled, observables, events, {.samples = 2}),
                           within.begin(), std::plus());
  }
  std::cout << "| Quantity | Band | Spread of the trainings | Ratio |\n|-|-|-|-|\n";
  for (std::size_t i = 0; i < among.size(); ++i) {
    const double band = std::sqrt(within[i] / static_cast<double>(banded.size()));
    std::cout << formatted("| {} | {:.4f} | {:.4f} | {:.2f} |\n",
                           i + 1 < among.size() ? observables.blank()[i].name : "log density", band,
                           std::sqrt(among[i]), band / std::sqrt(among[i]));
  }
}

std::vector<Model> train_on_parts(const std::vector<std::string>& arguments) {
  const auto reader = open_events({arguments[1]});
  std::vector<std::string> columns;
  for (const auto& column : reader->schema()) columns.push_back(column.name);
  const std::size_t events = std::stoul(arguments[3]);
  const std::filesystem::path folder = arguments[5];
  std::filesystem::create_directories(folder);
  TrainOptions options{.card = arguments[0], .data = {(folder / "part.h5").string()}};
  options.run = {.threads = 1, .overrides = {arguments.begin() + 6, arguments.end()}};
  options.run.overrides.emplace_back("network.bayesian=true");

  std::vector<Model> models;
  while (models.size() < std::stoul(arguments[4])) {
    const auto part = reader->read(columns, events);
    if (part.events < events) throw InputError("the training file has too few events");
    const auto writer = create_writer(options.data[0].name, {reader->schema()});
    writer->write(part, {});
    writer->finish();
    options.run.seed = models.size() + 1;
    options.output = folder / formatted("{}.safetensors", models.size());
    train(options, {});
    models.push_back(Model::load(options.output));
  }
  return models;
}

}  // namespace
}  // namespace unsmear

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() < 6) throw std::invalid_argument("see benchmarks/bands_main.cpp");
    unsmear::compare(arguments[2], unsmear::train_on_parts(arguments));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

// unsmear's side of the benchmark: unsmear_bench CARD THREADS [DEVICE]. Like peers.py, it prints a
// line of JSON about itself, and then answers each task that it reads with one timing.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>

#include "fma_peak.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/kernels/elementwise.hpp"
#include "unsmear/train/device.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t features = 12, conditions = 16;

/// How much work it takes to fill a device.
struct Sizes {
  std::size_t events;
  std::size_t call;  ///< Events that one thread maps at once.
  std::int64_t warm_steps, steps;
};
constexpr Sizes cpu_sizes{32768, 512, 5, 45}, gpu_sizes{1 << 19, 4096, 200, 2000};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Calls `work` for half a second. It returns how many things it has done.
double rate(const std::function<double()>& work) {
  const auto start = Clock::now();
  double done = 0;
  while (seconds_since(start) < 0.5) done += work();
  return done / seconds_since(start);
}

Dataset toy_sample(std::size_t events) {
  Dataset sample;
  sample.truth.schema.add("x", Slot::Kind::numbers, features);
  sample.reco.schema.add("c", Slot::Kind::numbers, conditions);
  Random random(1);
  std::array<double, conditions> x{}, c{};
  for (std::size_t e = 0; e < events; ++e) {
    for (std::size_t i = 0; i < conditions; ++i) {
      x.at(i) = 0.6 * (c.at(i) = random.normal()) + 0.8 * random.normal();
    }
    sample.add(x.data(), c.data(), 1);
  }
  return sample;
}

void serve(Analysis card, const std::string& device) {
  const auto accelerator = open_device(device);
  const auto [events, call, warm_steps, steps] = accelerator ? gpu_sizes : cpu_sizes;
  const auto sample = toy_sample(events);
  const auto coordinates = Coordinates::fit(card, sample);
  TrainingSet set(coordinates, events);
  set.add(coordinates, sample, 1);
  card.training.steps = 40;
  const Model trained(train_unfolding(card, coordinates, set, {.device = device}));
  const Model model = accelerator ? trained.on(*accelerator) : trained;
  const Flow flow = accelerator ? trained.parts().flow().on(*accelerator) : trained.parts().flow();

  const auto train = [&] {
    // The whole trainer runs, validations too. Only its start is left out.
    FitOptions options{.training = card.training, .device = device};
    options.training.steps = steps;
    Clock::time_point start;
    options.monitor.progress = [&](const Progress& progress) {
      if (progress.done == warm_steps) start = Clock::now();
    };
    fit_flow(flow.layout(), set.points, set.conditions, set.weights, options);
    return (steps - warm_steps) / seconds_since(start);
  };
  const auto map_all = [&](Direction direction) {
    parallel_ranges(events, call, [&](std::size_t first, std::size_t count) {
      const auto given = std::span(set.points).subspan(first * features, count * features);
      std::vector<float> points(given.begin(), given.end()), densities;
      if (direction == Direction::to_data) {
        std::vector<Random> streams;
        streams.reserve(count);
        for (std::size_t e = first; e < first + count; ++e) streams.push_back(Random(1).keyed(e));
        draw_normal(streams, points);
      } else {
        densities.resize(count);
      }
      flow.map(direction, {&set.conditions[first * conditions], count * conditions}, 1, points,
               densities);
    });
    return static_cast<double>(events);
  };
  const auto model_samples = [&](std::size_t samples) {
    std::vector<std::uint8_t> flags(events / samples);
    RecoProfile profile(conditions);
    sample_in_parallel(model, {sample.reco[0], flags.size() * conditions}, {samples}, flags,
                       &profile, std::span(sample.weights).first(flags.size()));
    return static_cast<double>(flags.size() * samples);
  };
  std::size_t next = 0;
  const std::map<std::string, std::function<double()>> rates{
      {"peak", run_fma_loop},
      {"sample", [&] { return map_all(Direction::to_data); }},
      {"density", [&] { return map_all(Direction::to_latent); }},
      {"unfold_1", [&] { return model_samples(1); }},
      {"unfold_20", [&] { return model_samples(20); }},
      {"event", [&] {
         const auto reco = model.reco_event().set("c", {sample.reco[++next % events], conditions});
         return static_cast<double>(trained.unfold(reco, {.event = next}).samples.size());
       }}};

  // The products of the backward pass are twice those of the forward pass, less the gradient with
  // respect to the conditions.
  double products = 0, unneeded = 0;
  for (const auto& layer : flow.layout().layers()) {
    products += static_cast<double>(layer.inputs * layer.outputs);
  }
  for (const auto& block : flow.layout().blocks) {
    unneeded += static_cast<double>(conditions * block.subnet[0].outputs);
  }
  std::cout << json_text({{"weights", flow.layout().parameters()},
                          {"simd", simd_target()},
                          {"flop_per_sample", 2 * products},
                          {"flop_per_step",
                           2 * (3 * products - unneeded) * card.training.batch_size.value()}})
            << '\n'
            << std::flush;
  for (std::string task; std::getline(std::cin, task);) {
    std::cout << (task == "train" ? train() : rate(rates.at(task))) << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace unsmear

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  unsmear::use_threads(std::stoi(arguments.at(2)));
  unsmear::serve(unsmear::read_card(arguments.at(1)), argc > 3 ? arguments[3] : "cpu");
}

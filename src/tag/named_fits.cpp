#include "unsmear/tag/named_fits.hpp"

#include <utility>

namespace unsmear {
namespace {

const std::string prefix = "finished.";

}  // namespace

NamedFits::NamedFits(FitOptions options) : options_(std::move(options)) {
  if (!options_.resume) return;
  finished_ = *options_.resume;
  std::erase_if(finished_.tensors, [](const auto& own) { return !own.first.starts_with(prefix); });
}

NamedFits::Result NamedFits::get(const std::string& name,
                                 const std::function<Fit(FitOptions)>& train) {
  const std::string parameters = prefix + name + ".parameters", curve = prefix + name + ".curve";
  if (!finished_.tensors.contains(parameters)) {
    FitOptions options = options_;
    options_.resume.reset();
    options.stage = name;
    if (options.save_checkpoint) {
      options.save_checkpoint = [&](TensorFile state) {
        state.tensors.insert(finished_.tensors.begin(), finished_.tensors.end());
        options_.save_checkpoint(state);
      };
    }
    const Fit fit = train(options);
    if (fit.stop == Fit::Stop::diverged) {
      options.monitor.warn(std::format("{} diverged; lower training.learning_rate", name));
    }
    std::vector numbers{static_cast<double>(fit.best_step)};
    for (const auto& point : fit.losses) {
      numbers.insert(numbers.end(),
                     {static_cast<double>(point.step), point.training, point.validation});
    }
    finished_.put(parameters, fit.parameters);
    finished_.put(curve, numbers);
  }
  const auto& numbers = finished_.get<double>(curve);
  Result result{finished_.get<float>(parameters)};
  result.record = {name, {}, static_cast<std::int64_t>(numbers.at(0))};
  for (std::size_t i = 1; i + 2 < numbers.size(); i += 3) {
    result.record.losses.push_back(
        {static_cast<std::int64_t>(numbers[i]), numbers[i + 1], numbers[i + 2]});
  }
  return result;
}

}  // namespace unsmear

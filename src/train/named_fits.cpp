#include "unsmear/train/named_fits.hpp"

#include <utility>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

const std::string prefix = "finished.";

std::string spread_key(const std::string& key, std::size_t layer) {
  return formatted("{}.spread.{}", key, layer);
}

void put_fit(const Fit& fit, const std::string& key, TensorFile& file) {
  file.put(key + ".parameters", fit.parameters);
  std::vector curve{static_cast<double>(fit.best_step)};
  for (const auto& [step, training, validation] : fit.losses) {
    curve.insert(curve.end(), {static_cast<double>(step), training, validation});
  }
  file.put(key + ".curve", curve);
  for (std::size_t i = 0; i < fit.spread.layers.size(); ++i) {
    const auto& [weight, left, right, widths] = fit.spread.layers[i];
    const auto own = spread_key(key, i);
    const auto number = [](auto value) { return static_cast<std::int64_t>(value); };
    file.put(own,
             std::vector{number(weight.offset), number(weight.shape[0]), number(weight.shape[1])});
    file.put(own + ".left", left);
    file.put(own + ".right", right);
    file.put(own + ".widths", widths);
  }
}

NamedFits::Result get_fit(const std::string& name, const std::string& key, const TensorFile& file) {
  const auto& curve = file.get<double>(key + ".curve");
  NamedFits::Result result{
      file.get<float>(key + ".parameters"), {}, {name, {}, static_cast<std::int64_t>(curve.at(0))}};
  for (std::size_t i = 1; i + 2 < curve.size(); i += 3) {
    result.record.losses.push_back(
        {static_cast<std::int64_t>(curve[i]), curve[i + 1], curve[i + 2]});
  }
  for (std::size_t i = 0; file.tensors.contains(spread_key(key, i)); ++i) {
    const auto own = spread_key(key, i);
    const auto number = [&](std::size_t field) {
      return static_cast<std::size_t>(file.get<std::int64_t>(own).at(field));
    };
    result.spread.layers.push_back({{"", number(0), {number(1), number(2)}, true},
                                    file.get<float>(own + ".left"),
                                    file.get<float>(own + ".right"),
                                    file.get<float>(own + ".widths")});
  }
  return result;
}

}  // namespace

NamedFits::NamedFits(FitOptions options) : options_(std::move(options)) {
  if (!options_.resume) return;
  finished_ = *options_.resume;
  std::erase_if(finished_.tensors, [](const auto& own) { return !own.first.starts_with(prefix); });
}

void NamedFits::stop_if_cancelled() const {
  if (!options_.save_checkpoint || !options_.monitor.cancelled())
    return options_.monitor.stop_if_cancelled();
  // A resumed run may not have reached the training whose state it holds.
  options_.save_checkpoint(options_.resume.value_or(finished_));
  throw Cancelled("interrupted; the same command with --resume goes on from here");
}

NamedFits::Result NamedFits::get(const std::string& name,
                                 const std::function<Fit(FitOptions)>& train) {
  const std::string key = prefix + name;
  if (!finished_.tensors.contains(key + ".parameters")) {
    FitOptions options = options_;
    options_.resume.reset();  // The trainer's state is that of the first unfinished training.
    if (options.resume && options.resume->tensors.size() == finished_.tensors.size())
      options.resume.reset();
    options.stage = name;
    if (options.save_checkpoint) {
      options.save_checkpoint = [&](TensorFile state) {
        state.tensors.insert(finished_.tensors.begin(), finished_.tensors.end());
        options_.save_checkpoint(state);
      };
    }
    const Fit fit = train(std::move(options));
    if (fit.stop == Fit::Stop::diverged) {
      options_.monitor.warn(
          formatted("the training of '{}' diverged; lower training.learning_rate", name));
    }
    put_fit(fit, key, finished_);
  }
  return get_fit(name, key, finished_);
}

}  // namespace unsmear

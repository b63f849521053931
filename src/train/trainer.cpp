#include "unsmear/train/trainer.hpp"

#include <ATen/core/grad_mode.h>
#include <c10/core/DeviceGuard.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <limits>
#include <utility>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/train/batches.hpp"
#include "unsmear/train/steps.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear {
namespace {

constexpr std::int64_t validations = 50;
constexpr std::int64_t plateau_length = 3;
constexpr std::size_t default_patience = 6;
constexpr std::int64_t max_bad_steps = 20;
constexpr double explosion = 1000;
constexpr std::chrono::seconds checkpoint_interval{20};

/// What the loop carries from step to step, besides tensors.
struct Counters {
  std::int64_t step = 0;
  std::int64_t best_step = 0;
  std::int64_t stale = 0;      ///< Validations since the best.
  std::int64_t bad_steps = 0;  ///< Steps in a row without a finite gradient.
  std::int64_t summed = 0;     ///< Steps in `loss_sum`.
  std::int64_t plateaus = 0;
  double loss_sum = 0;
  double best_loss = std::numeric_limits<double>::infinity();
  double first_size = 0;  ///< 1 + |loss| of the first finite step.
};

/// Returns, for each row, the first row of its event.
std::vector<std::size_t> first_rows(std::size_t rows, const FitOptions& options) {
  if (!options.first_copies.empty()) {
    return {options.first_copies.begin(), options.first_copies.end()};
  }
  std::vector<std::size_t> firsts(rows);
  for (std::size_t row = 0; row < rows; ++row) firsts[row] = row - row % options.rows_per_event;
  return firsts;
}

/// Returns the number of events that the likelihood stands for. Those held out teach nothing.
double training_events(std::span<const double> weights, const FitOptions& options) {
  const double events = effective_events(weights, first_rows(weights.size(), options));
  return std::max(
      1.0, options.events.value_or(events) * (1 - options.training.validation_fraction.value()));
}

class Trainer {
 public:
  Trainer(const Objective& objective, const ParameterBlocks& blocks,
          const ParameterBlocks& uncertain, std::span<const float> start,
          std::span<const double> weights, const FitOptions& options, Keep keep)
      : objective_(objective),
        keep_(keep),
        options_(options),
        spec_(options.training),
        steps_(static_cast<std::int64_t>(spec_.steps.value())),
        batches_(weights, first_rows(weights.size(), options), spec_.validation_fraction.value(),
                 spec_.seed),
        validation_{batches_.validation(),
                    indices(batches_.validation(), at::Device(options.device))},
        taken_(objective, blocks, uncertain, start,
               options.bayesian ? training_events(weights, options) : 0, options) {
    if (options.resume) restore(*options.resume);
  }

  Fit run() {
    const std::int64_t period = std::max<std::int64_t>(steps_ / validations, 20);
    auto saved = std::chrono::steady_clock::now();
    Fit::Stop stop = Fit::Stop::schedule_ended;
    while (now_.step < steps_ && stop == Fit::Stop::schedule_ended) {
      const bool cancelled = options_.monitor.cancelled();
      if (options_.save_checkpoint &&
          (cancelled || std::chrono::steady_clock::now() - saved > checkpoint_interval)) {
        options_.save_checkpoint(checkpoint());
        saved = std::chrono::steady_clock::now();
        if (cancelled) {
          throw Cancelled("interrupted; the same command with --resume goes on from here");
        }
      }
      if (cancelled) options_.monitor.stop_if_cancelled();

      take_steps(std::min(period - now_.step % period, max_at_once()));
      const bool is_last = now_.step == steps_;
      if ((is_last || now_.step % period == 0) && !validate() && is_last)
        stop = Fit::Stop::diverged;
      if (const auto patience = spec_.patience.value_or(default_patience);
          patience > 0 && std::cmp_greater_equal(now_.stale, patience)) {
        stop = Fit::Stop::no_improvement;
      }
      if (now_.bad_steps >= max_bad_steps) stop = Fit::Stop::diverged;
      report();
    }
    if (now_.best_step == 0) {
      throw InputError("the training diverged from the start; lower training.learning_rate");
    }
    return {taken_.kept(), taken_.kept_spread(), losses_, now_.best_step, stop};
  }

 private:
  [[nodiscard]] double learning_rate(std::int64_t number) const {
    const auto step = static_cast<double>(number), steps = static_cast<double>(steps_);
    const double warm_up = std::min(steps / 10, 100.0);
    const double fifths = 5 * (step - 1) / steps;
    const std::array falls{(steps + 1 - step) / (steps + 1 - warm_up),  // In the order of Schedule.
                           std::pow(spec_.decay, std::floor(fifths)), std::pow(spec_.decay, fifths),
                           std::pow(spec_.decay, now_.plateaus)};
    return spec_.learning_rate.value() *
           std::min(step / warm_up, falls.at(static_cast<std::size_t>(spec_.schedule)));
  }

  /// The host waits for a GPU only after this many steps, to validate, report and be interrupted.
  [[nodiscard]] std::int64_t max_at_once() const {
    if (!options_.is_batched() || objective_.replay == Replay::never) return 1;
    constexpr std::int64_t max_rows = 1 << 19, max_steps = 200;
    const auto size = static_cast<std::int64_t>(spec_.batch_size.value());
    return std::min(std::clamp<std::int64_t>(max_rows / size, 1, max_steps), steps_ - now_.step);
  }

  void take_steps(std::int64_t count) {
    Steps::Plan plan;
    for (; count > 0; --count) {
      const auto batch = batches_.batch(now_.step, spec_.batch_size.value());
      ++now_.step;
      plan.add(now_.step, batch, learning_rate(now_.step));
    }
    for (const float loss : taken_.take(std::move(plan))) {
      now_.bad_steps = std::isnan(loss) ? now_.bad_steps + 1 : 0;
      if (std::isnan(loss)) continue;
      if (now_.first_size == 0) now_.first_size = 1 + std::abs(loss);
      now_.loss_sum += loss;
      ++now_.summed;
    }
  }

  /// Returns whether the losses are sound. They can explode and stay finite.
  bool validate() {
    constexpr std::size_t stretch = 8192;
    const at::NoGradGuard no_gradient;
    double loss = 0;
    for (std::size_t first = 0; first < validation_.numbers.size(); first += stretch) {
      const auto part = validation_.part(first, stretch);
      loss += objective_.loss(taken_.average(), part).item<double>() *
              static_cast<double>(part.numbers.size());
    }
    loss /= static_cast<double>(validation_.numbers.size());
    const double training = now_.loss_sum / static_cast<double>(now_.summed);
    if (std::isfinite(training + loss)) losses_.push_back({now_.step, training, loss});
    now_.loss_sum = 0;
    now_.summed = 0;
    ++now_.stale;
    const bool is_sound =
        std::isfinite(training + loss) && std::min(training, loss) < explosion * now_.first_size;
    if (is_sound && (loss < now_.best_loss || keep_ == Keep::last)) {
      now_.best_loss = loss;
      now_.best_step = now_.step;
      now_.stale = 0;
      taken_.keep();
    }
    if (now_.stale > 0 && now_.stale % plateau_length == 0) ++now_.plateaus;
    return is_sound;
  }

  void report() {
    Progress progress{options_.stage, now_.step, steps_};
    if (!losses_.empty()) {
      progress.detail = formatted("loss {:.3f}, validation {:.3f}", losses_.back().training,
                                  losses_.back().validation);
    } else if (now_.summed > 0) {
      progress.detail = formatted("loss {:.3f}", now_.loss_sum / static_cast<double>(now_.summed));
    }
    options_.monitor.progress(progress);
  }

  [[nodiscard]] TensorFile checkpoint() const {
    TensorFile file;
    for (const auto& [name, tensor] : taken_.state()) file.put(name, to_vector(tensor));
    file.put<std::int64_t>("counters", {now_.step, now_.best_step, now_.stale, now_.bad_steps,
                                        now_.summed, now_.plateaus});
    file.put("schedule", schedule());
    file.put<double>("sums", {now_.loss_sum, now_.best_loss, now_.first_size});
    std::vector<double> curve;
    for (const auto& [step, training, validation] : losses_) {
      curve.insert(curve.end(), {static_cast<double>(step), training, validation});
    }
    file.put("losses", curve);
    return file;
  }

  [[nodiscard]] std::vector<std::int64_t> schedule() const {
    return {steps_, static_cast<std::int64_t>(spec_.batch_size.value())};
  }

  void restore(const TensorFile& file) {
    // The same card can mean another schedule, as a GPU has defaults of its own.
    if (const auto& saved = file.get<std::int64_t>("schedule"); saved != schedule()) {
      throw InputError(
          "the checkpoint's training has {} steps of {} events, but this one has {} of {}; "
          "resume it with the --device that began it",
          saved.at(0), saved.at(1), schedule()[0], schedule()[1]);
    }
    for (const auto& [name, tensor] : taken_.state()) {
      tensor.copy_(view_of(file.get<float>(name)).view(tensor.sizes()));
    }
    const auto& counts = file.get<std::int64_t>("counters");
    const auto& sums = file.get<double>("sums");
    now_ = {counts.at(0), counts.at(1), counts.at(2), counts.at(3), counts.at(4),
            counts.at(5), sums.at(0),   sums.at(1),   sums.at(2)};
    const auto& curve = file.get<double>("losses");
    for (std::size_t i = 0; i + 2 < curve.size(); i += 3) {
      losses_.push_back({static_cast<std::int64_t>(curve[i]), curve[i + 1], curve[i + 2]});
    }
  }

  const Objective& objective_;
  Keep keep_;
  const FitOptions& options_;
  const TrainingSpec& spec_;
  std::int64_t steps_;
  Batches batches_;
  Rows validation_;
  Steps taken_;
  Counters now_;
  LossCurve losses_;
};

}  // namespace

std::vector<std::int64_t> validation_rows(std::span<const double> weights,
                                          const FitOptions& options) {
  const Batches batches(weights, first_rows(weights.size(), options),
                        options.training.validation_fraction.value(), options.training.seed);
  return {batches.validation().begin(), batches.validation().end()};
}

Fit train(const Objective& objective, const ParameterBlocks& blocks,
          const ParameterBlocks& uncertain, std::span<const float> start,
          std::span<const double> weights, const FitOptions& options, Keep keep) {
  const c10::DeviceGuard on{at::Device(options.device)};
  return Trainer(objective, blocks, uncertain, start, weights, options, keep).run();
}

}  // namespace unsmear

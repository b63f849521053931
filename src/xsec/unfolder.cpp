#include "unsmear/xsec/unfolder.hpp"

#include <algorithm>

#include "unsmear/base/parallel.hpp"

namespace unsmear {

Unfolder::Unfolder(const Frame& frame, Model flow, Corrections corrections,
                   const MeasuredSamples& samples, const Draw& draw, Monitor monitor)
    : frame_(frame),
      flow_(std::move(flow)),
      corrections_(std::move(corrections)),
      summaries_(RecoView(flow_, frame.variables(), samples.simulation.events->reco_rows),
                 samples.simulation.weights,
                 RecoView(flow_, frame.variables(), samples.data[0].events->reco_rows),
                 samples.data[0].weights),
      draw_(draw),
      monitor_(std::move(monitor)) {
  const std::size_t curves =
      std::ranges::count(frame.terms().all(), Term::Kind::curve, &Term::kind);
  if (corrections_.efficiency.inputs() != curves ||
      (corrections_.purity &&
       corrections_.purity->inputs() != flow_.content().coordinates.conditions.size())) {
    throw InputError("the corrections were learned for another analysis or other observables");
  }
}

std::vector<double> Unfolder::draw(const SampleEvents& events, std::size_t first,
                                   std::span<std::uint8_t> flags) const {
  const std::size_t in = flow_.reco_side().width(),
                    out = draw_.samples * flow_.truth_side().width();
  std::vector<double> rows(flags.size() * out);
  parallel_for(flags.size(), 64, [&](std::size_t e) {
    flow_.sample_rows({&events.reco_rows[(first + e) * in], in},
                      {draw_.samples, draw_.seed, events.reco_keys[first + e]},
                      {&rows[e * out], out}, flags.subspan(e, 1));
  });
  return rows;
}

std::shared_ptr<const UnfoldedEvents> Unfolder::operator()(
    const std::shared_ptr<const SampleEvents>& events) const {
  RecoView view(flow_, frame_.variables(), events->reco_rows);
  const std::size_t count = events->reco_keys.size();
  const auto purities =
      corrections_.purity ? (*corrections_.purity)(view.conditions) : std::vector(count, 1.0);
  UnfoldedEvents unfolded{events, summaries_.place(view), std::move(view.conditions),
                          frame_.cells(view.candidates)};

  const double floor = Corrections::least_efficiency * corrections_.efficiency.overall();
  const std::size_t stretch = 1 + (1 << 16) / draw_.samples;
  for (std::size_t first = 0; first < count; first += stretch) {
    monitor_.stop_if_cancelled();
    monitor_.progress(
        {"unfolding", static_cast<std::int64_t>(first), static_cast<std::int64_t>(count)});
    std::vector<std::uint8_t> flags(std::min(stretch, count - first));
    const auto samples = frame_.describe(draw(*events, first, flags));
    for (const auto own : flags) unfolded.flags.add(own);
    const auto efficiencies =
        corrections_.efficiency(frame_.terms().network_inputs(samples.places));
    for (std::size_t i = 0; i < efficiencies.size(); ++i) {
      const double factor = purities[first + i / draw_.samples] / std::max(efficiencies[i], floor);
      unfolded.corrections.push_back(samples.is_fiducial[i] != 0 ? static_cast<float>(factor) : 0);
    }
    unfolded.samples.append(samples);
  }
  return std::make_shared<UnfoldedEvents>(std::move(unfolded));
}

}  // namespace unsmear

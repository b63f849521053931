#pragma once

#include <cstddef>
#include <span>

#include "unsmear/report/figure.hpp"
#include "unsmear/report/report.hpp"
#include "unsmear/tag/checks/tagger_validation.hpp"

namespace unsmear {

/// Taggers that share a colour: one model, or in a scan those of one method by rising λ.
struct TaggerSeries {
  std::string label;
  Ink ink = Ink::blue;
  std::vector<const TaggerResult*> members;
  const TaggerResult* shown = nullptr;  ///< Stands for them where a plot has a curve for each.
};

inline constexpr std::size_t max_compared_taggers = 8;

std::vector<TaggerSeries> series_of(const TaggerValidation& validation);

/// Plots the background's rejection against the signal's efficiency.
Figure rejection_figure(std::span<const TaggerSeries> all);

/// Plots 1 / JSD against the rejection, under the ceiling that a random cut reaches.
Figure trade_off_figure(const TaggerValidation& validation, std::span<const TaggerSeries> all,
                        std::size_t spectrum);

/// Plots the background's shape before the cut and after each tagger's, beside the signal's.
Figure shape_figure(const TaggerValidation& validation, std::span<const TaggerSeries> all,
                    std::size_t spectrum);

/// Plots the background's efficiency in each bin over its mean, for each tagger's cut.
Figure flatness_figure(const TaggerValidation& validation, std::span<const TaggerSeries> all,
                       std::size_t spectrum);

/// Plots the background's efficiency in each bin, at each of one tagger's working points.
Figure efficiency_figure(const TaggerValidation& validation, const TaggerResult& tagger,
                         std::size_t spectrum);

/// Outside a scan, the result's verdict has a line for each tagger.
RenderedReport render_report(const TaggerValidation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

}  // namespace unsmear

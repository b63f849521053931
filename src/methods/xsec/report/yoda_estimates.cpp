#include "unsmear/xsec/report/publication.hpp"

#include <YODA/BinnedEstimate.h>
#include <YODA/Estimate0D.h>
#include <YODA/WriterYODA.h>

#include <memory>
#include <numeric>
#include <sstream>

#include "unsmear/base/json.hpp"
#include "unsmear/base/printable.hpp"

namespace unsmear {
namespace {

using YodaObjects = std::vector<std::unique_ptr<YODA::AnalysisObject>>;

/// YODA writes an annotation as it is and reads it as YAML, so a user's text goes in quotes.
std::string quoted_annotation(const std::string& text) { return json_text(printable(text, 1000)); }

/// YODA takes a source as one shift of all bins, so a shift keeps its sign where it has one.
std::vector<YODA::Estimate> estimates_of(const CrossSections& result,
                                         const CrossSections::Observable& panel) {
  const auto values = panel.densities(result.values);
  std::vector<YODA::Estimate> estimates(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) estimates[i].setVal(values[i]);
  for (const auto& source : result.sources) {
    auto up = panel.densities(source.up.empty() ? errors_of(source.covariance) : source.up);
    auto down = source.down.empty() ? up : panel.densities(source.down);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t bin = panel.first + i;
      if (source.labels.size() == 1) {
        const bool rises = source.variants[0][bin] > result.values[bin];
        up[i] *= rises == (source.labels[0] != "down") ? 1 : -1;
      }
      estimates[i].setErr({source.down.empty() ? -up[i] : down[i], up[i]}, source.label());
    }
  }
  return estimates;
}

/// Adds the covariance of the bins from `first` on, which have these edges.
void add_yoda_covariance(const DenseMatrix& total, std::size_t first,
                         const std::vector<double>& edges, const std::string& path,
                         YodaObjects& objects) {
  auto covariance = std::make_unique<YODA::Estimate2D>(edges, edges, path + "-covariance");
  // Bin 0 is the underflow.
  for (std::size_t i = 1; i < edges.size(); ++i) {
    for (std::size_t j = 1; j < edges.size(); ++j)
      covariance->bin(i, j).setVal(total(first + i - 1, first + j - 1));
  }
  objects.push_back(std::move(covariance));
}

void add_yoda_spectra(const CrossSections& result, const std::string& folder,
                      YodaObjects& objects) {
  const auto total = result.of_densities(result.covariance());
  for (const auto& observable : result.spectra()) {
    for (std::size_t k = 0; const auto& panel : observable.panels()) {
      const auto path = folder + observable.panel_name(k++);
      auto spectrum = std::make_unique<YODA::Estimate1D>(panel.edges, path);
      for (std::size_t bin = 1; const auto& estimate : estimates_of(result, panel))
        spectrum->bin(bin++) = estimate;
      spectrum->setAnnotation("Expression", quoted_annotation(panel.expression));
      spectrum->setAnnotation("Unit", quoted_annotation(panel.density_unit()));
      if (!panel.slices.empty())
        spectrum->setAnnotation("Slice", quoted_annotation(panel.slice_name()));
      objects.push_back(std::move(spectrum));
      add_yoda_covariance(total, panel.first, panel.edges, path, objects);
    }
    if (observable.slices.empty()) continue;
    // The bins of all slices go by their numbers.
    std::vector<double> numbers(observable.bins() + 1);
    std::iota(numbers.begin(), numbers.end(), 0);
    add_yoda_covariance(total, observable.first, numbers,
                        folder + observable.name + (observable.is_normalised ? "-normalised" : ""),
                        objects);
  }
}

}  // namespace

std::string yoda_estimates(const CrossSections& result, const std::string& analysis) {
  const auto folder = "/REF/" + analysis + "/";
  YodaObjects objects;
  objects.push_back(std::make_unique<YODA::Estimate0D>(
      estimates_of(result, result.observables[0])[0], folder + "fiducial"));
  add_yoda_spectra(result, folder, objects);
  if (result.normalised) add_yoda_spectra(*result.normalised, folder, objects);

  std::vector<const YODA::AnalysisObject*> all;
  for (const auto& object : objects) {
    object->setAnnotation("IsRef", 1);
    all.push_back(object.get());
  }
  std::ostringstream text;
  YODA::WriterYODA::create().write(text, all, 9);
  return std::move(text).str();
}

}  // namespace unsmear

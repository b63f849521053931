#include "unsmear/xsec/report/publication.hpp"

#include <TH1.h>
#include <TH2.h>
#include <TMemFile.h>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

using Observable = CrossSections::Observable;

void write_spectrum(TDirectory& folder, const std::string& name, const Observable& observable,
                    const BinValues& values, const BinValues& errors = {}) {
  if (values.empty()) return;
  TH1D histogram(name.c_str(), "", static_cast<int>(observable.bins()), observable.edges.data());
  histogram.SetDirectory(nullptr);
  histogram.GetXaxis()->SetTitle(
      (observable.name + (observable.unit.empty() ? "" : " [" + observable.unit + "]")).c_str());
  histogram.GetYaxis()->SetTitle(observable.density_unit().c_str());
  const auto contents = observable.densities(values);
  const auto bars = errors.empty() ? BinValues(contents.size()) : observable.densities(errors);
  for (int i = 0; i < histogram.GetNbinsX(); ++i) {
    histogram.SetBinContent(i + 1, contents[i]);
    histogram.SetBinError(i + 1, bars[i]);
  }
  folder.WriteTObject(&histogram);
}

void write_matrix(TDirectory& folder, const std::string& name, const DenseMatrix& matrix,
                  const std::vector<double>& edges, const std::vector<std::string>& labels = {}) {
  const auto bins = static_cast<int>(matrix.rows);
  TH2D histogram(name.c_str(), "", bins, edges.data(), bins, edges.data());
  histogram.SetDirectory(nullptr);
  for (int i = 0; i < bins; ++i) {
    for (int j = 0; j < bins; ++j) histogram.SetBinContent(i + 1, j + 1, matrix(i, j));
    if (labels.empty()) continue;
    for (auto* axis : {histogram.GetXaxis(), histogram.GetYaxis()})
      axis->SetBinLabel(i + 1, labels[i].c_str());
  }
  folder.WriteTObject(&histogram);
}

using NamedMatrices = std::vector<std::pair<std::string, DenseMatrix>>;

/// `covariances` are those of the densities.
void write_panel(TDirectory& folder, const CrossSections& result, const Observable& panel,
                 const BinValues& errors, const BinValues& statistical,
                 const NamedMatrices& covariances) {
  write_spectrum(folder, "cross_section", panel, result.values, errors);
  write_spectrum(folder, "statistical", panel, result.values, statistical);
  write_spectrum(folder, "prediction", panel, result.prediction);
  write_spectrum(folder, "truth", panel, result.truth);
  for (const auto& own : result.predictions) {
    if (!own.covers(panel)) continue;
    write_spectrum(folder, "prediction_" + own.name, panel, own.values, errors_of(own.covariance));
  }
  for (const auto& [name, covariance] : covariances)
    write_matrix(folder, "covariance_" + name, covariance.part(panel.bin_indices()), panel.edges);
  // Replicas are many, and anyone can normalise them.
  if (panel.is_normalised) return;
  TDirectory& variants = *folder.mkdir("variants");
  for (const auto& source : result.sources) {
    for (std::size_t i = 0; i < source.variants.size(); ++i) {
      write_spectrum(
          variants,
          source.name + "_" + (source.labels.empty() ? std::to_string(i) : source.labels[i]), panel,
          source.variants[i]);
    }
  }
}

void write_result(TDirectory& top, const CrossSections& result) {
  NamedMatrices covariances{{"total", result.covariance()}};
  for (const auto& source : result.sources) {
    if (!result.observables[0].is_normalised)
      covariances.emplace_back(source.name, source.covariance);
  }
  const auto errors = errors_of(covariances[0].second);
  const auto statistical = errors_of(result.covariance(CrossSections::Source::Kind::statistical));
  for (auto& entry : covariances) entry.second = result.of_densities(entry.second);

  std::vector<std::string> labels;
  std::vector<double> edges{0};
  for (const auto& observable : result.observables) {
    TDirectory& folder = *top.mkdir(observable.name.c_str());
    for (std::size_t k = 0; const auto& panel : observable.panels()) {
      TDirectory& own = panel.slices.empty() ? folder
                                             : *folder.mkdir(formatted("slice{}", k++).c_str(),
                                                             panel.slice_name().c_str());
      write_panel(own, result, panel, errors, statistical, covariances);
    }
    for (const auto bin : observable.bin_indices()) {
      labels.push_back(result.bin_name(bin));
      edges.push_back(static_cast<double>(bin + 1));
    }
  }
  TDirectory& all = *top.mkdir("covariance");
  for (const auto& [name, covariance] : covariances)
    write_matrix(all, name, covariance, edges, labels);
  write_matrix(top, "correlation", correlation_of(covariances[0].second), edges, labels);
}

}  // namespace

std::string root_histograms(const CrossSections& result) {
  const TDirectory::TContext keep_current_directory;
  TMemFile file("histograms.root", "RECREATE");
  write_result(file, result);
  // No observable's name can hold a hyphen.
  if (result.normalised) write_result(*file.mkdir("normalised-spectra"), *result.normalised);

  file.Write();
  std::string bytes(file.GetEND(), '\0');
  file.CopyTo(bytes.data(), std::ssize(bytes));
  return bytes;
}

}  // namespace unsmear

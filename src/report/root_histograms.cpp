#include "unsmear/report/root_histograms.hpp"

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

}  // namespace

std::string root_histograms(const CrossSections& result) {
  const TDirectory::TContext keep_current_directory;
  TMemFile file("histograms.root", "RECREATE");
  std::vector<std::pair<std::string, DenseMatrix>> covariances{{"total", result.covariance()}};
  for (const auto& source : result.sources)
    covariances.emplace_back(source.name, source.covariance);
  const auto errors = errors_of(covariances[0].second);
  for (auto& entry : covariances) entry.second = result.of_densities(entry.second);

  std::vector<std::string> labels;
  std::vector<double> places{0};
  for (const auto& observable : result.observables) {
    TDirectory& folder = *file.mkdir(observable.name.c_str());
    write_spectrum(folder, "cross_section", observable, result.values, errors);
    write_spectrum(folder, "statistical", observable, result.values,
                   errors_of(result.covariance(CrossSections::Source::Kind::statistical)));
    write_spectrum(folder, "prediction", observable, result.prediction);
    write_spectrum(folder, "truth", observable, result.truth);
    for (const auto& [name, covariance] : covariances) {
      write_matrix(folder, "covariance_" + name, covariance.part(observable.places()),
                   observable.edges);
    }
    TDirectory& variants = *folder.mkdir("variants");
    for (const auto& source : result.sources) {
      for (std::size_t i = 0; i < source.variants.size(); ++i) {
        write_spectrum(
            variants,
            source.name + "_" + (source.labels.empty() ? std::to_string(i) : source.labels[i]),
            observable, source.variants[i]);
      }
    }
    for (const auto place : observable.places()) {
      labels.push_back(result.bin_name(place));
      places.push_back(static_cast<double>(place + 1));
    }
  }
  TDirectory& all = *file.mkdir("covariance");
  for (const auto& [name, covariance] : covariances)
    write_matrix(all, name, covariance, places, labels);
  write_matrix(file, "correlation", correlation_of(covariances[0].second), places, labels);

  file.Write();
  std::string bytes(file.GetEND(), '\0');
  file.CopyTo(bytes.data(), std::ssize(bytes));
  return bytes;
}

}  // namespace unsmear

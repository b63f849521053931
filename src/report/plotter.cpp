#include "unsmear/report/plotter.hpp"

#include <TCanvas.h>
#include <TError.h>
#include <TROOT.h>
#include <TStyle.h>

#include <fstream>
#include <sstream>
#include <stdexcept>

#include "unsmear/base/plain_path.hpp"

namespace unsmear {
namespace {

/// ROOT measures text in whole pixels, so a large canvas spaces it more evenly.
constexpr int canvas_pixels = 2000;

/// ROOT does not report a failed write, so a file is whole only if it holds its last words.
std::string print(TCanvas& canvas, const std::filesystem::path& path, const char* format,
                  std::string_view last_words) {
  const PlainPath folder(path.parent_path());
  canvas.Print((folder.path() / path.filename()).c_str(), format);
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  std::filesystem::remove(path);
  if (bytes.view().rfind(last_words) == std::string_view::npos) {
    throw std::runtime_error("cannot write a plot to " + path.string() + "; is the disk full?");
  }
  return std::move(bytes).str();
}

/// Drops the XML prologue, the fixed size, and the temporary file's name and date.
std::string inline_svg(const std::string& file) {
  const auto box = file.find("viewBox=\"");
  const auto box_end = file.find('"', box + 9);
  const auto body = file.find("</desc>");
  if (box == std::string::npos || body == std::string::npos) {
    throw std::runtime_error("ROOT wrote an SVG file of an unknown form");
  }
  return "<svg " + file.substr(box, box_end + 1 - box) + ">" + file.substr(body + 7);
}

/// ROOT puts the plot on an A4 page with a crop box, which not every reader honours, and titles it
/// with the temporary file's name. The edits keep every length, since a PDF lists byte offsets.
std::string tidy_pdf(std::string pdf) {
  const auto media = pdf.find("/MediaBox");
  const auto crop = pdf.find("/CropBox");
  if (media < crop && crop != std::string::npos) {
    const auto length = pdf.find(']', media) + 1 - media;
    pdf.replace(crop - 1, 9, "/MediaBox");
    pdf.replace(media, length, length, ' ');
  }
  if (const auto title = pdf.find("/Title ("); title != std::string::npos) {
    const auto length = pdf.find('\n', title) - title;
    pdf.replace(title, length, length, ' ');
  }
  return pdf;
}

}  // namespace

Plotter::Plotter()
    : previous_message_level_(gErrorIgnoreLevel),
      previous_batch_(gROOT->IsBatch()),
      previous_style_(gStyle),
      style_(std::make_unique<TStyle>("unsmear", "")) {
  gErrorIgnoreLevel = kError;
  gROOT->SetBatch(true);
  style_->cd();
  set_plot_style(*style_);
}

Plotter::~Plotter() {
  style_.reset();
  gStyle = previous_style_;
  gROOT->SetBatch(previous_batch_);
  gErrorIgnoreLevel = previous_message_level_;
}

DrawnFigure Plotter::draw(const Figure& figure, bool with_pdf) const {
  TCanvas canvas("unsmear", "", canvas_pixels, canvas_pixels);
  canvas.SetCanvasSize(canvas_pixels, canvas_pixels);
  paint(figure, canvas);
  DrawnFigure drawn{.svg = inline_svg(print(canvas, folder_ / "plot.svg", "svg", "</svg>"))};
  if (with_pdf) drawn.pdf = tidy_pdf(print(canvas, folder_ / "plot.pdf", "pdf", "%%EOF"));
  return drawn;
}

}  // namespace unsmear

#include "unsmear/xsec/report/publication.hpp"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/printable.hpp"
#include "unsmear/base/version.hpp"

namespace unsmear {
namespace {

using Observable = CrossSections::Observable;

/// HEPData refuses a larger table.
constexpr std::size_t max_table_bytes = 10 << 20;
/// Beyond this size of all covariance tables, the systematic sources share one.
constexpr std::size_t max_covariance_bytes = 100 << 20;
constexpr std::size_t max_table_name_length = 64;

/// Small tables stay on one line. Texts are quoted and numbers have a point and a signed exponent,
/// or YAML 1.1 would take "no" for false and 1e-05 for text.
void emit(YAML::Emitter& out, const Json& json) {
  if (json.is_string()) {
    out << YAML::DoubleQuoted << printable(json.get<std::string>(), 10'000);
  } else if (json.is_number()) {
    out << formatted("{:.9e}", json.get<double>());
  } else if (json.is_array()) {
    out << YAML::BeginSeq;
    for (const auto& item : json) emit(out, item);
    out << YAML::EndSeq;
  } else {
    if (std::ranges::all_of(json, &Json::is_primitive) && !json.contains("comment"))
      out << YAML::Flow;
    out << YAML::BeginMap;
    for (const auto& [key, value] : json.items())
      emit(out << YAML::Key << key << YAML::Value, value);
    out << YAML::EndMap;
  }
}

std::string yaml_text(const Json& json) {
  YAML::Emitter out;
  emit(out, json);
  return std::string(out.c_str()) + "\n";
}

Json variable(const std::string& name, const std::string& unit, const Json& values) {
  Json json{{"header", {{"name", name}}}, {"values", values}};
  if (!unit.empty()) json["header"]["units"] = unit;
  return json;
}

/// A source that is 0 in a bin is left out there, as HEPData refuses a value with no error but
/// zeros. So are the rounding errors that normalising leaves of a rate's uncertainty.
Json values_of(const CrossSections& result, const Observable& observable) {
  const auto contents = observable.densities(result.values);
  Json values = Json::array();
  for (const double value : contents) values.push_back({{"value", value}});
  for (const auto& source : result.sources) {
    const auto errors = observable.densities(errors_of(source.covariance));
    const bool has_sides = !source.up.empty();
    const auto up = has_sides ? observable.densities(source.up) : BinValues();
    const auto down = has_sides ? observable.densities(source.down) : BinValues();
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (errors[i] <= 1e-8 * std::abs(contents[i])) continue;
      Json error{{"label", source.label()}};
      if (has_sides) {
        error["asymerror"] = {{"plus", up[i]}, {"minus", down[i]}};
      } else {
        error["symerror"] = errors[i];
      }
      values[i]["errors"].push_back(error);
    }
  }
  return values;
}

Json spectrum_table(const CrossSections& result, const Observable& observable,
                    const Publication& publication) {
  const bool is_total = observable.first == 0, has_slices = !observable.slices.empty();
  Json bins = Json::array(), slices = Json::array();
  for (const auto& panel : observable.panels()) {
    for (std::size_t i = 0; i < panel.bins(); ++i) {
      bins.push_back(is_total ? Json{{"value", "fiducial"}}
                              : Json{{"low", panel.edges[i]}, {"high", panel.edges[i + 1]}});
      if (has_slices)
        slices.push_back({{"low", panel.slices[0].low}, {"high", panel.slices[0].high}});
    }
  }
  const auto density =
      has_slices ? formatted("D2SIG/D({})/D({})", observable.name, observable.slice_expression)
                 : formatted("DSIG/D({})", observable.name);
  Json measured =
      variable(is_total ? "SIG" : (observable.is_normalised ? "(1/SIG)*" : "") + density,
               observable.density_unit(), values_of(result, observable));
  measured["qualifiers"].push_back(
      {{"name", "LUMINOSITY"}, {"value", result.luminosity}, {"units", "1/pb"}});
  if (publication.energy) {
    measured["qualifiers"].push_back(
        {{"name", "SQRT(S)"}, {"value", *publication.energy}, {"units", "GeV"}});
  }
  if (!publication.reaction.empty()) {
    measured["qualifiers"].push_back({{"name", "RE"}, {"value", publication.reaction}});
  }
  Json axes = Json::array({variable(is_total ? "Region" : observable.name, observable.unit, bins)});
  if (has_slices)
    axes.insert(axes.begin(), variable(observable.slice_expression, observable.slice_unit, slices));
  return {{"independent_variables", axes}, {"dependent_variables", Json::array({measured})}};
}

/// Returns the text of a table's rows from `first` to before `stop`.
using TableText = std::function<std::string(std::size_t first, std::size_t stop)>;

TableText text_of_rows(Json table) {
  return [table = std::move(table)](std::size_t first, std::size_t stop) {
    Json part = table;
    for (auto& variables : part) {
      for (auto& own : variables) {
        auto& values = own["values"].get_ref<Json::array_t&>();
        values.resize(stop);
        values.erase(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(first));
      }
    }
    return yaml_text(part);
  };
}

/// Writes covariance tables, which have a line for each pair of bins in each of three variables.
/// Those lines are many, so each bin's is made only once.
class CovarianceTables {
 public:
  /// The bins go by their names where a table then fits, and otherwise by their numbers.
  CovarianceTables(const CrossSections& result, std::vector<std::size_t> indices)
      : result_(result), indices_(std::move(indices)) {
    for (const auto bin : indices_)
      lines_.push_back("      - " + yaml_text({{"value", result.bin_name(bin)}}));
    is_numbered_ = table_size() > max_table_bytes;
    for (std::size_t i = 0; is_numbered_ && i < lines_.size(); ++i)
      lines_[i] = formatted("      - value: {}\n", indices_[i]);
  }

  [[nodiscard]] bool is_numbered() const { return is_numbered_; }
  [[nodiscard]] std::size_t bins() const { return indices_.size(); }

  /// Returns an upper bound in bytes.
  [[nodiscard]] std::size_t table_size() const {
    std::size_t row = 0;
    for (const auto& line : lines_) row += 2 * line.size() + number_line(-1e-100).size();
    return 1000 + row * bins();
  }

  /// Returns the table of a covariance, by rows of the matrix. This object must outlive the result.
  [[nodiscard]] TableText of(const DenseMatrix& covariance) const {
    return [this, matrix = result_.of_densities(covariance).part(indices_)](std::size_t first,
                                                                            std::size_t stop) {
      const auto header = [](const char* name) {
        return formatted("  - header: {{name: \"{}\"}}\n    values:\n", name);
      };
      std::string rows = header("Bin"), columns = header("Other bin"),
                  values = header("Covariance");
      for (std::size_t i = first; i < stop; ++i) {
        for (std::size_t j = 0; j < bins(); ++j) {
          rows += lines_[i];
          columns += lines_[j];
          values += number_line(matrix(i, j));
        }
      }
      return "independent_variables:\n" + rows + columns + "dependent_variables:\n" + values;
    };
  }

 private:
  static std::string number_line(double value) {
    return formatted("      - value: {:.9e}\n", value);
  }

  const CrossSections& result_;
  std::vector<std::size_t> indices_;
  std::vector<std::string> lines_;
  bool is_numbered_ = false;
};

class Submission {
 public:
  Submission(const Publication& publication, const std::string& comment)
      : publication_(publication), index_(yaml_text({{"comment", comment}})) {}

  /// A table that is too large becomes as few parts of equally many rows as fit.
  void add(const std::string& name, const std::string& description, const char* kind,
           std::size_t rows, const TableText& text) {
    std::vector texts{text(0, rows)};
    const auto is_large = [](const std::string& own) { return own.size() > max_table_bytes; };
    for (std::size_t parts = texts[0].size() / max_table_bytes + 1;
         parts <= rows && std::ranges::any_of(texts, is_large); ++parts) {
      texts.resize(parts);
      for (std::size_t k = 0; k < parts; ++k)
        texts[k] = text(k * rows / parts, (k + 1) * rows / parts);
    }
    for (std::size_t k = 0; k < texts.size(); ++k) {
      const auto part = texts.size() > 1 ? formatted(", part {} of {}", k + 1, texts.size()) : "";
      add_file(name + part, description, kind, std::move(texts[k]));
    }
  }

  void add_spectrum(const CrossSections& result, const Observable& own) {
    const bool has_slices = !own.slices.empty();
    const auto description =
        own.first == 0
            ? "The fiducial cross section."
            : formatted("The fiducial cross section{}, differential in {} = {}{}.",
                        own.is_normalised ? " over its sum in these bins" : "", own.name,
                        own.expression, has_slices ? " and in " + own.slice_expression : "");
    add(own.name + (own.is_normalised ? ", normalised" : ""), description,
        own.first == 0 ? "SIG" : (has_slices ? "D2SIG/DX/DY" : "DSIG/DX"), own.bins(),
        text_of_rows(spectrum_table(result, own, publication_)));
  }

  void add_covariance(const CovarianceTables& tables, const std::string& name,
                      const std::string& values, const DenseMatrix& covariance) {
    is_numbered_ = is_numbered_ || tables.is_numbered();
    add("Covariance, " + name,
        formatted("The covariance ({}) of {}, in the product of their units.{}", name, values,
                  tables.is_numbered() ? " The table 'Numbers of the bins' names the bins." : ""),
        "COV", tables.bins(), tables.of(covariance));
  }

  std::vector<std::pair<std::string, std::string>> finish(const CrossSections& result) && {
    if (is_numbered_) {
      std::string numbers, names;
      for (std::size_t bin = 0; bin < result.values.size(); ++bin) {
        numbers += formatted("      - value: {}\n", bin);
        names += "      - " + yaml_text({{"value", result.bin_name(bin)}});
      }
      add_file("Numbers of the bins", "The bins of the covariance tables.", "COV",
               "independent_variables:\n  - header: {name: \"Bin\"}\n    values:\n" + numbers +
                   "dependent_variables:\n  - header: {name: \"Range\"}\n    values:\n" + names);
    }
    files_.emplace_back("submission.yaml", index_);
    return std::move(files_);
  }

 private:
  void add_file(std::string name, const std::string& description, const char* kind,
                std::string text) {
    const auto keyword = [](const char* key, const Json& value) {
      return Json{{"name", key}, {"values", Json::array({value})}};
    };
    files_.emplace_back(formatted("table_{}.yaml", files_.size() + 1), std::move(text));
    if (name.size() > max_table_name_length)
      name = formatted("{:.48}..., table {}", name, files_.size());
    Json entry{{"name", name},
               {"description", description},
               {"keywords", Json::array({keyword("observables", kind)})},
               {"data_file", files_.back().first}};
    if (publication_.energy)
      entry["keywords"].push_back(keyword("cmenergies", *publication_.energy));
    if (!publication_.reaction.empty())
      entry["keywords"].push_back(keyword("reactions", publication_.reaction));
    index_ += "---\n" + yaml_text(entry);
  }

  const Publication& publication_;
  std::string index_;
  std::vector<std::pair<std::string, std::string>> files_;
  bool is_numbered_ = false;
};

std::vector<std::size_t> bin_indices_of(std::span<const Observable> observables) {
  std::vector<std::size_t> indices;
  for (const auto& own : observables)
    std::ranges::copy(own.bin_indices(), std::back_inserter(indices));
  return indices;
}

void add_covariances(Submission& submission, const CrossSections& result) {
  if (result.sources.empty()) return;
  const std::string values = "all the values above";
  const CovarianceTables tables(result, bin_indices_of(result.observables));
  submission.add_covariance(tables, "total", values, result.covariance());
  const bool is_summed = tables.table_size() * (result.sources.size() + 1) > max_covariance_bytes;
  DenseMatrix sum(tables.bins(), tables.bins());
  std::size_t summed = 0;
  for (const auto& source : result.sources) {
    if (is_summed && source.kind == CrossSections::Source::Kind::systematic) {
      sum += source.covariance;
      ++summed;
    } else {
      submission.add_covariance(tables, source.name, values, source.covariance);
    }
  }
  if (summed > 0) submission.add_covariance(tables, "all systematic sources", values, sum);
}

}  // namespace

std::vector<std::pair<std::string, std::string>> hepdata_submission(
    const CrossSections& result, const Publication& publication) {
  Submission submission(
      publication,
      formatted(
          "{}. {}Unfolded by unsmear {}.{}", publication.title,
          result.truth.empty() ? "" : "These are pseudo-data. ", version(),
          publication.fiducial.empty() ? "" : " The fiducial region is " + publication.fiducial));
  for (const auto& own : result.observables) submission.add_spectrum(result, own);
  add_covariances(submission, result);
  if (const auto& shares = result.normalised; shares && !shares->spectra().empty()) {
    for (const auto& own : shares->spectra()) submission.add_spectrum(*shares, own);
    if (!shares->sources.empty()) {
      submission.add_covariance(CovarianceTables(*shares, bin_indices_of(shares->spectra())),
                                "total of the normalised spectra", "all normalised values",
                                shares->covariance());
    }
  }
  return std::move(submission).finish(result);
}

}  // namespace unsmear

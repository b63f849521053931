#include "unsmear/xsec/commands.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/dataset/bound_reader.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/binning.hpp"
#include "unsmear/xsec/interpretation.hpp"
#include "unsmear/xsec/sources.hpp"

namespace unsmear {
namespace {

using Provenance = std::map<std::string, std::string>;

BinnedObservable histogram_bins(const HistogramOptions& options) {
  constexpr std::size_t max_bins = 2000;
  const auto checked = [](const char* name, const std::vector<double>& edges) {
    const auto is_out_of_order = [](double low, double high) { return !(low < high); };
    if (edges.size() < 2 || std::ranges::adjacent_find(edges, is_out_of_order) != edges.end())
      throw InputError("{} needs at least two edges, in rising order", name);
    return edges;
  };
  BinnedObservable spec{"histogram", options.expression, checked("bins", options.bins)};
  if (!options.slice_expression.empty()) {
    spec.slices = {options.slice_expression, checked("slices", options.slice_bins)};
    spec.slices->own_edges.assign(options.slice_bins.size() - 1, std::exchange(spec.edges, {}));
  }
  if (spec.bins() > max_bins)
    throw InputError("there are {} bins; give up to {}", spec.bins(), max_bins);
  return spec;
}

/// The sources of uncertainty that a file holds.
struct StoredSources {
  StoredSources(const Reader& reader, const Provenance& provenance,
                std::span<const std::string> without) {
    std::set<std::string> unclaimed;
    for (const auto& column : reader.schema()) {
      if (column.name.starts_with("weight_")) unclaimed.insert(column.name);
    }
    if (const auto stored = provenance.find("sources"); stored != provenance.end())
      systematics = sources_from_attribute(stored->second);
    for (const auto& source : systematics) {
      for (const auto& member : source.members) unclaimed.erase(weight_name(source.name, member));
    }
    // The names of the others tell their rule.
    for (const auto& name : unclaimed) add_by_name(name);
    leave_out(without);
    for (const auto& source : systematics) {
      for (const auto& member : source.members) {
        if (reader.find(weight_name(source.name, member)) != nullptr) continue;
        throw InputError(
            "'{0}' lacks {1}, so the total would be too small; add that source's uncertainty "
            "yourself, and give without=[\"{2}\"]",
            reader.name(), weight_name(source.name, member), source.name);
      }
    }
  }

  std::vector<std::string> sampled;  ///< Those with replicas.
  std::vector<SystematicSpec> systematics;

 private:
  void add_by_name(const std::string& dataset) {
    const std::size_t start = std::string_view("weight_").size(), split = dataset.rfind('_');
    if (split <= start) return;
    const auto source = dataset.substr(start, split - start), member = dataset.substr(split + 1);
    if (member == "replicas") sampled.push_back(source);
    if (member != "up" && member != "down") return;
    const auto other = std::ranges::find(systematics, source, &SystematicSpec::name);
    if (other == systematics.end()) {
      systematics.push_back({source, SourceRule::one_sided, {member}});
    } else if (other->rule == SourceRule::one_sided) {
      other->rule = SourceRule::up_down;
      other->members.push_back(member);
    }
  }

  void leave_out(std::span<const std::string> without) {
    auto names = sampled;
    std::ranges::transform(systematics, std::back_inserter(names), &SystematicSpec::name);
    for (const auto& name : without) {
      if (std::ranges::count(names, name) == 0)
        throw InputError("without: there is no source '{}'; {}", name, suggest(name, names));
      std::erase(sampled, name);
      std::erase_if(systematics, [&](const SystematicSpec& own) { return own.name == name; });
    }
  }
};

/// The sums of some datasets of weights in each bin.
class WeightSums {
 public:
  WeightSums(BoundReader& reader, const StoredSources& sources, std::size_t size) : squares(size) {
    const auto use = [&](const std::string& name, bool has_replicas) {
      const ColumnInfo& info = reader.use(name);
      if (info.jagged || info.shape.size() != (has_replicas ? 1 : 0) ||
          (has_replicas && info.shape[0] < 2)) {
        throw InputError("'{}': {} does not have {} for each event", reader.reader().name(), name,
                         has_replicas ? "two or more replicas" : "one number");
      }
      sums_[name].assign(has_replicas ? info.shape[0] : 1, BinValues(size));
    };
    use("weight", false);
    for (const auto& name : sources.sampled) use(weight_name(name, "replicas"), true);
    for (const auto& source : sources.systematics) {
      for (const auto& member : source.members) use(weight_name(source.name, member), false);
    }
  }

  /// Adds a batch. `indices` holds the bin of each event.
  void add(const Batch& batch, const BinIndices& indices) {
    for (auto& [name, sums] : sums_) {
      const Column& column = batch.columns.at(name);
      for (std::size_t e = 0; e < batch.events; ++e) {
        if (indices[e] == 0) continue;
        const auto weights = column.event(e);
        for (std::size_t r = 0; r < sums.size(); ++r) {
          if (!std::isfinite(weights[r])) throw InputError("{} holds {}", name, weights[r]);
          sums[r][indices[e]] += weights[r];
          sums[r][0] += weights[r];
        }
        if (name == "weight") squares[indices[e]] += weights[0] * weights[0];
      }
    }
  }

  /// Returns the values of each replica, or of the one column.
  [[nodiscard]] const std::vector<BinValues>& of(const std::string& dataset) const {
    return sums_.at(dataset);
  }

  BinValues squares;  ///< Σ w² of the nominal weights.

 private:
  std::map<std::string, std::vector<BinValues>> sums_;
};

void fill_sums(WeightSums& sums, BoundReader& reader, const Binning& binning,
               const HistogramOptions& options, const Monitor& monitor) {
  // With hundreds of replicas, a row is long.
  constexpr std::size_t rows_at_once = 4096;
  std::vector<std::pair<std::string, Expression>> bound;
  for (const auto& [key, text] : {std::pair{"expression", &options.expression},
                                  {"slices", &options.slice_expression},
                                  {"where", &options.where}}) {
    if (text == &options.expression || !text->empty())
      bound.emplace_back(key, reader.bind(key, *text));
  }
  std::size_t undefined = 0;
  for (Batch batch; (batch = reader.read(rows_at_once)).events > 0;) {
    monitor.stop_if_cancelled();
    std::vector<std::vector<double>> values;
    values.reserve(bound.size());
    for (const auto& [key, expression] : bound)
      values.push_back(in_context(key, [&] { return evaluate_numbers(expression, batch); }));
    auto indices = binning.bin_indices(values);
    for (std::size_t e = 0; e < batch.events; ++e) {
      if (!options.where.empty() && !is_true(values.back()[e])) {
        indices[e] = 0;
      } else if (std::ranges::any_of(values, [&](const auto& own) { return std::isnan(own[e]); })) {
        ++undefined;
      }
    }
    sums.add(batch, indices);
  }
  if (undefined > 0)
    monitor.warn(formatted("the expression is NaN in {} events, which lie in no bin", undefined));
}

CrossSections result_of_sums(const WeightSums& sums, const StoredSources& sources,
                             const Binning& binning) {
  CrossSections result;
  result.observables = binning.observables();
  result.values = sums.of("weight")[0];
  for (const auto& name : sources.sampled) {
    const auto& replicas = sums.of(weight_name(name, "replicas"));
    using Kind = CrossSections::Source::Kind;
    const auto kind = name == "data" || name == "simulation" ? Kind::statistical : Kind::method;
    result.sources.push_back({name, kind, covariance_of(replicas), replicas});
  }
  std::vector<BinValues> varied;
  for (const auto& source : sources.systematics) {
    for (const auto& member : source.members)
      varied.push_back(sums.of(weight_name(source.name, member))[0]);
  }
  std::ranges::move(systematic_sources(sources.systematics, result.values, varied),
                    std::back_inserter(result.sources));
  return result;
}

CrossSections::Prediction tested_prediction(const HistogramOptions& options, std::size_t size) {
  const auto &values = options.prediction, &errors = options.prediction_errors;
  if (values.size() != size - 1 || (!errors.empty() && errors.size() != size - 1))
    throw InputError("the prediction and its errors need {} numbers, one for each bin", size - 1);
  if (!(sum_of(values) > 0) || !std::isfinite(dot(values, values) + dot(errors, errors)))
    throw InputError("the prediction needs finite numbers, whose sum is positive");
  CrossSections::Prediction prediction{"given", {sum_of(values)}, {size, size}};
  prediction.values.insert(prediction.values.end(), values.begin(), values.end());
  for (std::size_t i = 0; i < errors.size(); ++i)
    prediction.covariance(i + 1, i + 1) = errors[i] * errors[i];
  return prediction;
}

void warn_of_thin_bins(const WeightSums& sums, const Monitor& monitor) {
  constexpr double min_events = 10;
  const auto& values = sums.of("weight")[0];
  std::size_t thin = 0;
  for (std::size_t i = 1; i < values.size(); ++i)
    thin += values[i] * values[i] > min_events * sums.squares[i] ? 0 : 1;
  if (thin == 0) return;
  monitor.warn(
      formatted("{} of the {} bins hold fewer than {} effective simulated events, so neither their "
                "values nor their errors can be trusted; widen them",
                thin, values.size() - 1, min_events));
}

/// Tests the prediction, and says where the replicas are too few for the covariance's inverse.
Json test_json(const CrossSections& result, std::span<const std::size_t> replicas,
               const Monitor& monitor) {
  constexpr double tolerated_bias = 1.25;
  auto indices = result.observables[1].bin_indices();
  if (result.observables[1].is_normalised) indices.pop_back();
  if (indices.empty()) {
    if (!result.predictions.empty()) throw InputError("one normalised bin leaves nothing to test");
    return {};
  }
  if (result.predictions.empty()) {
    // The mean of the inverse is too large by ν / (ν − bins − 1).
    const double freedom =
        replicas_freedom(result, replicas, indices, result.covariance().part(indices));
    if (tolerated_bias * (freedom - static_cast<double>(indices.size()) - 1) < freedom) {
      monitor.warn(formatted(
          "the covariance of these {} bins is singular, or too noisy to invert for a χ²; the "
          "errors hold, but for a test give `prediction`, fewer bins or more replicas",
          indices.size()));
    }
    return {};
  }
  for (const auto& test : compare_with_predictions(result, replicas)) {
    if (test.observable != result.observables[1].name) continue;
    return {{"chi2", test.chi2},
            {"degrees_of_freedom", test.degrees_of_freedom},
            {"p_value", test.p_value}};
  }
  throw InputError(
      "a bin is empty, or the replicas are too few to test {} bins; take fewer, or list this "
      "observable in the card",
      indices.size());
}

}  // namespace

std::string histogram(const HistogramOptions& options, const Monitor& monitor) {
  const Binning binning(std::array{histogram_bins(options)});
  const std::array files{options.weights.string()};
  const auto paths = files_of(files);
  if (paths.size() != 1) throw InputError("'{}' names more than one file", files[0]);
  const auto provenance = read_provenance(paths[0]);
  const auto unit = provenance.find("unit");
  const bool is_mev = unit != provenance.end() && unit->second == "MeV";
  BoundReader reader(files, is_mev ? std::optional(Unit::mev) : std::nullopt, {});
  const StoredSources sources(reader.reader(), provenance, options.without);
  if (std::ranges::count(sources.sampled, "data") + std::ranges::count(options.without, "data") ==
      0) {
    throw InputError(
        "'{}' has no weight_data_replicas; give the weights.h5 of an xsec with replicas", files[0]);
  }
  if (std::ranges::count(sources.sampled, "prior") + std::ranges::count(options.without, "prior") ==
      0) {
    monitor.warn(formatted(
        "'{}' has no weight_prior_replicas, so the total leaves out what the data leave open",
        files[0]));
  }
  WeightSums sums(reader, sources, binning.size());
  fill_sums(sums, reader, binning, options, monitor);
  warn_of_thin_bins(sums, monitor);

  auto result = result_of_sums(sums, sources, binning);
  if (!options.prediction.empty() && std::ranges::count(options.without, "data") > 0)
    throw InputError("a test needs the uncertainty of the data; take 'data' out of `without`");
  if (!options.prediction.empty() || !options.prediction_errors.empty())
    result.predictions.push_back(tested_prediction(options, binning.size()));
  const auto replicas = replica_counts(result);
  if (options.normalised) result = normalised(result, sources.systematics);

  const auto indices = result.observables[1].bin_indices();
  Json json{{"values", std::vector(result.values.begin() + 1, result.values.end())},
            {"covariance", result.covariance().part(indices).values},
            {"sources", Json::object()},
            {"test", test_json(result, replicas, monitor)}};
  for (const auto& source : result.sources)
    json["sources"][source.name] = source.covariance.part(indices).values;
  return json_text(json);
}

}  // namespace unsmear

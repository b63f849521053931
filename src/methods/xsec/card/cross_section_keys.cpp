#include "unsmear/xsec/card/cross_section_keys.hpp"

#include <algorithm>

namespace unsmear {

namespace {

using Own = CrossSectionSpec;

constexpr std::size_t max_repeats = 10'000;

Takes<std::size_t> replica_count() {
  return {"0, or " + takes::count(2, max_repeats).text, [](const Setting& value) {
            const std::size_t count = value.count(0, max_repeats);
            if (count == 1) value.refuse("0, or at least 2");
            return count;
          }};
}

Takes<std::string> events_file() {
  const auto format = takes::one_of({"h5", "root", "parquet", "csv", "none"});
  return {format.text, [format](const Setting& value) {
            format.read(value);
            return value.text() == "none" ? "" : "events." + value.text();
          }};
}

Takes<std::string> reaction_text() {
  return {"Up to 128 characters", [](const Setting& value) {
            if (value.text().size() > 128) value.refuse("at most 128 characters");
            return value.text();
          }};
}

Takes<std::vector<std::string>> some_files() {
  return {takes::texts().text, [](const Setting& value) {
            auto files = value.texts();
            if (files.empty()) value.refuse("at least one file");
            return files;
          }};
}

Takes<SourceRule> named_rule() {
  const auto rule = takes::one_of(named_rules());
  return {rule.text, [rule](const Setting& value) {
            rule.read(value);
            return value.choice<SourceRule>();
          }};
}

}  // namespace

Takes<std::string> weight_expression() { return {"An expression or a number", &Setting::text}; }

Takes<std::vector<double>> rising_edges() {
  return {"Rising edges", [](const Setting& value) {
            std::vector<double> edges;
            for (const auto& edge : value.list()) edges.push_back(edge.number());
            if (edges.size() < 2 ||
                std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end())
              value.refuse("at least two edges, in rising order");
            return edges;
          }};
}

std::vector<std::string> named_rules() {
  const auto& all = spellings<SourceRule>();
  return {all.begin() + static_cast<int>(SourceRule::envelope), all.end()};
}

const KeyTable<CrossSectionTables>& cross_section_keys() {
  using Top = CrossSectionTables;
  constexpr const char* sample = "A [sample](#samples)";
  constexpr const char* settings = "[Settings](#settings)";
  static const KeyTable<Top> table{
      "xsec.toml",
      {
          Key("task", &Top::task, takes::one_of({"xsec"}), "It may be left out."),
          Key("analysis", &Top::analysis, takes::text(),
              "An unfolding's [card](card.md), whose flow is then trained on the simulation; or a "
              "trained model. Its objects and `[selection]` apply to all samples.")
              .required(),
          Key("set", &Top::overrides, takes::texts(),
              "Overrides of that analysis, as in `[\"training.steps=2000\"]`."),
          Key("corrections", &Top::corrections, takes::text(),
              "`corrections.safetensors` of an earlier result, in place of training those "
              "classifiers."),
          Key("luminosity", &Top::luminosity, "A table", "That of the data, below.").required(),
          Key("data", &Top::data, sample, "The measured events."),
          Key("pseudo_data", &Top::pseudo_data, sample,
              "In place of `[data]`: a simulated signal, with whose truth the result is compared."),
          Key("simulation", &Top::simulation, sample,
              "The signal, with the events that fail the selection.")
              .required(),
          Key("backgrounds", &Top::backgrounds, "Named samples",
              "Each `[backgrounds.NAME]` is subtracted."),
          Key("fiducial", &Top::fiducial, "Named expressions",
              "Cuts on the truth objects and resonances. The analysis's `pt_min`, `eta_max` and "
              "`range` apply too."),
          Key("observables", &Top::observables, "Named tables",
              "The [spectra](#spectra-and-predictions): up to 32, with 500 bins in all.")
              .required(),
          Key("systematics", &Top::systematics, "Named tables",
              "The sources of [variations](#systematic-variations)."),
          Key("predictions", &Top::predictions, "Named tables",
              "What the result is [tested against](#spectra-and-predictions)."),
          Key("stress", &Top::stress, "Named expressions",
              "Weights in the truth objects, for stress tests of your own."),
          Key("method", &Top::method, settings, "How the data are unfolded."),
          Key("uncertainties", &Top::uncertainties, settings, "How many replicas are made."),
          Key("checks", &Top::checks, settings, "Which checks run."),
          Key("output", &Top::output, settings, "What is written."),
      }};
  return table;
}

const KeyTable<LuminosityEntry>& luminosity_keys() {
  using Entry = LuminosityEntry;
  static const KeyTable<Entry> table{"[luminosity]",
                                     {
                                         Key("inverse_fb", &Entry::inverse_fb, takes::positive(),
                                             "The integrated luminosity in fb⁻¹."),
                                         Key("inverse_pb", &Entry::inverse_pb, takes::positive(),
                                             "The same in pb⁻¹. Give one of the two."),
                                         Key("uncertainty", &Entry::uncertainty,
                                             takes::number(0, 0.5), "Its relative uncertainty."),
                                     }};
  return table;
}

const KeyTable<SampleEntry>& sample_keys() {
  using Entry = SampleEntry;
  using SampleKey = Key<Entry>;
  using enum SampleSpec::Role;
  const auto simulated = [](SampleKey key) {
    return std::move(key).needs("simulated events; [data] takes only files, weight, id and set",
                                [](const Entry& own) { return own.role != data; });
  };
  const auto reconstructed = [](SampleKey key) {
    return std::move(key).needs(
        "simulated reco events, which [data] and a prediction do not have",
        [](const Entry& own) { return own.role != data && own.role != prediction; });
  };
  const auto signal = [](SampleKey key) {
    return std::move(key).needs(
        "a simulated signal: [simulation] or [pseudo_data]",
        [](const Entry& own) { return own.role == simulation || own.role == pseudo_data; });
  };
  static const KeyTable<Entry> table{
      "[SAMPLE]",
      {
          SampleKey("files", &Entry::files, some_files(),
                    "[Sources of events](files.md). A sample holds one process.")
              .required(),
          SampleKey("weight", &Entry::weight, weight_expression(),
                    "The generator's weight, of either sign. `\"1\"` is for a file without "
                    "weights.")
              .by_default("The analysis's `data.weight`, or the `weight` that `simulate` wrote; "
                          "none for `[data]`"),
          simulated({"reweight", &Entry::reweight, weight_expression(),
                     "A factor on truth and reco that does not enter the normalisation. It may use "
                     "the analysis's objects."}),
          reconstructed({"scale_factor", &Entry::scale_factor, weight_expression(),
                         "The same on reco alone, as for an identification efficiency."}),
          simulated({"cross_section_pb", &Entry::cross_section, takes::positive(),
                     "A row stands for `weight × cross_section_pb / sum_of_weights`."})
              .by_default("What files from `simulate` state"),
          simulated({"sum_of_weights", &Entry::sum_of_weights, takes::positive(),
                     "Give it for skimmed files."})
              .by_default("What files from `simulate` state, or else the sum of all rows"),
          reconstructed({"events", &Entry::events, takes::positive(),
                         "In place of those two: the expected number of selected events."}),
          SampleKey("id", &Entry::id, takes::texts(),
                    "Columns that identify an event, such as `[\"run\", \"event\"]`. They key its "
                    "replicas and samples, which then depend neither on the files' order nor on "
                    "the analysis. Rows that share an id fluctuate together. Fewer than 100 "
                    "ids, with over ten rows each, are refused.")
              .by_default("`data.join`, or else the row's number"),
          signal({"truth_files", &Entry::truth_files, takes::texts(),
                  "The other files or trees, where the analysis joins its truth from such. A true "
                  "event without a reco event is a miss."}),
          signal({"truth_weight", &Entry::truth_weight, weight_expression(),
                  "The weight in them, if its name differs."}),
          SampleKey("set", &Entry::overrides, takes::texts(),
                    "Overrides for reading these files, as in `[\"reco.jets=JetUp\"]`."),
          signal({"complete", &Entry::is_complete, takes::flag(),
                  "`true` vouches that the detector misses nothing. Otherwise a simulation without "
                  "misses is refused."}),
          SampleKey("backgrounds", &Entry::backgrounds, "Named samples",
                    "Only in `[pseudo_data]`. Each `[pseudo_data.backgrounds.NAME]` is added to "
                    "its signal.")
              .needs("[pseudo_data]; what is subtracted goes into [backgrounds.NAME]",
                     [](const Entry& own) { return own.role == pseudo_data; }),
      }};
  return table;
}

const KeyTable<ObservableEntry>& observable_keys() {
  using Entry = ObservableEntry;
  static const KeyTable<Entry> table{
      "[observables.NAME]",
      {
          Key<Entry>("from", &Entry::expression, takes::text(),
                     "An expression in the truth objects and resonances, such as `\"pt(Z)\"`.")
              .required(),
          Key("bins", &Entry::given_edges, "Rising edges",
              "A bin holds its lower edge, and needs 10 effective simulated events. With `slices`, "
              "give one list of edges for all slices, or a list for each.")
              .required(),
          Key<Entry>("unit", &Entry::unit, takes::text(), "That of the variable."),
          Key("slices", &Entry::given_slices, "A table", "Makes the spectrum double-differential."),
      }};
  return table;
}

const KeyTable<BinnedObservable::Slices>& slice_keys() {
  using Entry = BinnedObservable::Slices;
  static const KeyTable<Entry> table{
      "[observables.NAME.slices]",
      {
          Key("from", &Entry::expression, takes::text(), "The second variable.").required(),
          Key("bins", &Entry::edges, rising_edges(), "Those of the slices.").required(),
          Key("unit", &Entry::unit, takes::text(), "That of the second variable."),
      }};
  return table;
}

const KeyTable<SystematicEntry>& systematic_keys() {
  using Entry = SystematicEntry;
  constexpr const char* changes = "Changes of samples";
  static const KeyTable<Entry> table{
      "[systematics.NAME]",
      {
          Key("up", &Entry::up, changes, "One side, as `up.simulation.KEY`."),
          Key("down", &Entry::down, changes, "The other side."),
          Key("alternative", &Entry::alternative, "A [sample](#samples)",
              "Another simulation of the signal, with which the data are unfolded again. It "
              "inherits no key of `[simulation]`. Its member is called `up`."),
          Key("each", &Entry::each, changes, "They hold a pattern, and each match is a member."),
          Key("members", &Entry::members, "Named changes",
              "The members one by one, as `members.NAME.simulation.KEY`."),
          Key("rule", &Entry::rule, named_rule(), "How those members make the covariance.")
              .by_default("Required with `each` or `members`")
              .needs("many members; it is for a source with `each` or `members`",
                     [](const Entry& own) { return own.each || own.members; }),
          Key("confidence_level", &Entry::confidence_level, takes::number(50, 99.9),
              "That of a Hessian set, in percent.")
              .by_default("One standard deviation")
              .needs("the rule hessian or hessian_pairs",
                     [](const Entry& own) {
                       return own.rule == SourceRule::hessian ||
                              own.rule == SourceRule::hessian_pairs;
                     }),
          Key("profile", &Entry::profile, takes::flag(),
              "Lets the fit [find the source's size](reweighting.md#profiled-sources), so that a "
              "jet energy scale cannot pass for a W mass. It is for a source with `up` or `down` "
              "that varies the detector or a background, and not the truth. The report gives the "
              "fitted value, and `result.json` has it in `adaptation.nuisances`."),
      }};
  return table;
}

const KeyTable<PredictionEntry>& prediction_keys() {
  using Entry = PredictionEntry;
  constexpr const char* lists = "A list for each observable";
  static const KeyTable<Entry> table{
      "[predictions.NAME]",
      {
          Key("values", &Entry::values, lists,
              "`values.OBSERVABLE` has a density for each bin, in the unit that `xsec` prints. "
              "`values.fiducial` takes one number in pb.")
              .required(),
          Key("errors", &Entry::errors, lists, "Their uncorrelated errors."),
      }};
  return table;
}

const KeyTable<CrossSectionSpec>& method_keys() {
  static const KeyTable<Own> table{
      "[method]",
      {
          Key("name", &Own::method, takes::choice<UnfoldingMethod>(),
              "[OmniFold](omnifold.md) trains no flow, and writes neither `events.h5` nor a "
              "model."),
          Key("iterations", &Own::iterations, takes::count(1, 100), "Of OmniFold.")
              .needs("method.name = \"omnifold\"; the fit has none",
                     [](const Own& own) { return own.method == UnfoldingMethod::omnifold; }),
          Key("adapt", &Own::adapt, takes::flag(),
              "`false` unfolds once, with the simulation as the prior. That is OmniFold's first "
              "iteration."),
          Key("samples", &Own::samples, takes::count(2, 1000), "Of each event's posterior."),
      }};
  return table;
}

const KeyTable<CrossSectionSpec>& uncertainty_keys() {
  static const KeyTable<Own> table{
      "[uncertainties]",
      {
          Key("replicas", &Own::replicas, replica_count(),
              "Of the data, and as many of the simulation. The fit's covariances do not depend on "
              "their number."),
          Key("from_scratch", &Own::from_scratch, takes::flag(),
              "Each replica repeats the whole fit, and the covariances are the replicas'."),
          Key("trainings", &Own::trainings, takes::count(0, max_repeats),
              "Further fits, with other random choices."),
          Key("priors", &Own::priors, takes::count(0, max_repeats),
              "Replicas of what the data leave open."),
      }};
  return table;
}

const KeyTable<CrossSectionSpec>& check_keys() {
  static const KeyTable<Own> table{
      "[checks]",
      {
          Key("closure_replicas", &Own::closure_replicas, takes::count(0, max_repeats),
              "For OmniFold's closure on the simulation's halves. The fit's needs none, and runs "
              "unless this is 0."),
          Key("stress", &Own::stress, takes::flag(), "Whether to run the stress tests."),
          Key("pseudo_experiments", &Own::pseudo_experiments, takes::count(0, max_repeats),
              "For the check of the coverage."),
          Key("bayes_iterations", &Own::bayes_iterations, takes::count(0, max_repeats),
              "Of the cross-check by binned Bayesian unfolding."),
          Key("omnifold_iterations", &Own::omnifold_iterations, takes::count(0, max_repeats),
              "Of the cross-check by OmniFold."),
      }};
  return table;
}

const KeyTable<CrossSectionSpec>& output_keys() {
  static const KeyTable<Own> table{
      "[output]",
      {
          Key("events", &Own::events_file, events_file(), "The format of the unfolded events.")
              .by_default("`\"h5\"`"),
          Key("weights", &Own::writes_weights, takes::flag(), "Whether to write `weights.h5`."),
          Key("rivet", &Own::rivet, takes::text(),
              "The analysis's name in the paths of the YODA file."),
          Key("title", &Own::title, takes::text(), "For the report and HEPData."),
          Key("reaction", &Own::reaction, reaction_text(), "For HEPData."),
          Key("sqrt_s", &Own::energy, takes::positive(), "√s in GeV, for HEPData."),
      }};
  return table;
}

}  // namespace unsmear

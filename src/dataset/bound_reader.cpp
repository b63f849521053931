#include "unsmear/dataset/bound_reader.hpp"

#include "unsmear/base/errors.hpp"
#include "unsmear/base/random.hpp"

namespace unsmear {

BoundReader::BoundReader(const EventSources& sources, std::optional<Unit> unit,
                         std::span<const NamedExpression> definitions)
    : reader_(open_events(sources)),
      unit_(unit.value_or(reader_->unit().value_or(Unit::gev))),
      binder_(binder(in_gev(unit_), definitions)),
      unscaled_(binder(1, definitions)) {
  if (reader_->unit().value_or(unit_) != unit_) {
    throw InputError(
        "'{0}' states that its momenta are in {1}, against data.unit; add --set data.unit={1}",
        reader_->name(), unit_ == Unit::mev ? "GeV" : "MeV");
  }
}

Binder BoundReader::binder(double scale, std::span<const NamedExpression> definitions) const {
  static const ColumnInfo random{random_column};
  const Reader* reader = reader_.get();
  Binder result(
      reader->schema(),
      [reader](std::string_view name) {
        return name == random_column ? &random : reader->find(name);
      },
      [reader](std::string_view name) { std::ignore = reader->column(name); }, scale);
  for (const auto& [name, text] : definitions) result.define(name, text);
  return result;
}

void BoundReader::define(std::span<const ObjectSpec> objects) { binder_.define_objects(objects); }

Expression BoundReader::read_for(const std::string& where,
                                 const std::function<Expression()>& bind) {
  auto expression = in_context(where, bind);
  collect_names(expression, columns_);
  draws_ = std::erase(columns_, random_column) > 0 || draws_;
  return expression;
}

Batch BoundReader::read(std::size_t events) {
  Batch batch = reader_->read(columns_, events);
  for (std::size_t i = 0; i < batch.events && draws_; ++i) {
    batch.columns[random_column].values.push_back(Random(0).keyed(row_++).uniform());
  }
  return batch;
}

const ColumnInfo& BoundReader::use(const std::string& column) {
  const ColumnInfo& info = reader_->column(column);
  collect_names(Expression::variable(info.name), columns_);
  return info;
}

}  // namespace unsmear

#pragma once

#include "unsmear/base/four_vector.hpp"
#include "unsmear/io/event_file.hpp"

namespace unsmear::io {

struct GeneratedParticle {
  FourVector momentum;
  double mass = 0;  ///< The mass that the generator wrote.
  int id = 0;
  int status = 0;
  int mother_id = 0, second_mother_id = 0;  ///< PDG codes; 0 where there is none.
};

struct GeneratedEvent {
  struct Value {
    std::string name;
    double value = 0;
    bool integer = false;
    /// Why there is no value, if there is none. That is an error only if it is read.
    std::string fault;
  };

  std::vector<Value> values;  ///< The weights, and other numbers of the event as a whole.
  std::vector<GeneratedParticle> particles;

  void add_weight(std::string_view name, double value, std::string fault = {}) {
    values.push_back({formatted("weight[{}]", name), value, false, std::move(fault)});
  }
};

/// Makes columns of a generator's event records. The first event decides which there are.
class GeneratorFile : public EventFile {
 public:
  std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                   std::span<Column> into) final;

 protected:
  /// Reads the first event. A format's constructor ends with this.
  void begin();

  /// Returns the next event, or nothing at a proper end of the file.
  virtual std::optional<GeneratedEvent> next() = 0;

 private:
  void append_value(std::size_t column, Column& into) const;

  std::optional<GeneratedEvent> event_;
  std::int64_t number_ = 1;
  std::size_t values_ = 0;  ///< The schema begins with the event's values.
};

}  // namespace unsmear::io

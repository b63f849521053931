#include "unsmear/physics/hard_process.hpp"

#include "unsmear/physics/collision.hpp"

namespace unsmear {

HardProcess::HardProcess(const TheorySpec& theory, std::span<const ParameterSpec> parameters,
                         const std::filesystem::path& plugin)
    : collision_(std::make_shared<Collision>(plugin.empty()
                                                 ? MatrixElement::built_in(theory.matrix_element)
                                                 : MatrixElement::load(plugin),
                                             theory, parameters)) {}

const std::string& HardProcess::name() const { return collision_->matrix_element().name(); }

const std::vector<double>& HardProcess::masses() const {
  return collision_->matrix_element().masses();
}

void HardProcess::differential(std::span<const double> momenta, std::span<const double> values,
                               std::span<double> out) const {
  collision_->differential(momenta, values, out);
}

}  // namespace unsmear

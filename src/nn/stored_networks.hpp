#pragma once

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/nn/networks.hpp"

namespace unsmear {

// Each `store` returns a network's JSON, and puts its arrays into `file` under names that start
// with `name`. Each `restore` checks every index and size that it reads, so that no file can make
// the runtime reach outside an array.

Json store_flow(const Flow& flow, const std::string& name, TensorFile& file);
Flow restore_flow(const Setting& json, const std::string& name, const TensorFile& file);

Json store_mlp(const Mlp& mlp, const std::string& name, TensorFile& file);
Mlp restore_mlp(const Setting& json, const std::string& name, const TensorFile& file);

void store_blocks(const ParameterBlocks& blocks, std::span<const float> values,
                  const std::string& name, TensorFile& file);
std::vector<float> restore_blocks(const ParameterBlocks& blocks, const std::string& name,
                                  const TensorFile& file);

Json store_losses(const LossCurve& losses);
LossCurve restore_losses(const Setting& json);

Json store_trainings(std::span<const TrainingRecord> trainings);
std::vector<TrainingRecord> restore_trainings(const Setting& json);

}  // namespace unsmear

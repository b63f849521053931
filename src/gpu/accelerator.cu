// Trained networks on a GPU. A call is one kernel, which reads and writes the host's memory itself.

#include <algorithm>
#include <mutex>
#include <vector>

#include "unsmear/base/errors.hpp"
#include "unsmear/gpu/gpu.hpp"
#include "unsmear/gpu/tile.cuh"
#include "unsmear/nn/networks.hpp"

namespace unsmear::gpu {
namespace {

struct MapCall {
  Direction direction;
  int count;
  /// Point i has the row (i + skipped) / repeats of the conditions.
  std::size_t repeats, skipped;
  const float* conditions;
  float* points;         ///< For a perceptron, its outputs.
  float* log_densities;  ///< Null for none.
};

template <int Events>
__global__ void __launch_bounds__(threads, 2)
    map_points(NetworkView network, Weights weights, MapCall call) {
  const Tile<Events> tile{network, weights, nullptr};
  const int first = block_index() * Events;
  const int events = call.count - first < Events ? call.count - first : Events;
  tile.clear();
  tile.load(
      call.conditions, network.conditions, events,
      [&](int event) { return (first + event + call.skipped) / call.repeats; }, tile.inputs);
  tile.load(
      call.points, network.features, events, [&](int event) { return first + event; }, tile.points);
  tile.map(call.direction);

  const bool is_flow = network.block_count > 0;
  const int columns = is_flow ? network.features : network.context - network.conditions;
  const float* results = is_flow ? tile.points : tile.inputs + network.conditions * tile.stride;
  for (int i = thread_index(); i < events * columns; i += threads) {
    call.points[first * columns + i] = results[i % columns * tile.stride + i / columns];
  }
  if (call.log_densities != nullptr && thread_index() < events) {
    call.log_densities[first + thread_index()] = tile.log_density(thread_index());
  }
}

/// Lends each call a stream of its own, and page-locked memory that the device can reach.
class Channels {
 public:
  static constexpr std::size_t floats = 1 << 20;

  struct Channel {
    std::shared_ptr<CUstream_st> stream;
    std::shared_ptr<float> memory;
  };

  Channel borrow() {
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      Channel channel = std::move(idle_.back());
      idle_.pop_back();
      return channel;
    }
    Channel channel;
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    channel.stream = {stream, cudaStreamDestroy};
    void* memory = nullptr;
    check(cudaMallocHost(&memory, floats * sizeof(float)));
    channel.memory = {static_cast<float*>(memory), cudaFreeHost};
    return channel;
  }

  void give_back(Channel channel) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(channel));
  }

 private:
  std::mutex mutex_;
  std::vector<Channel> idle_;
};

class LoadedNetwork {
 public:
  LoadedNetwork(const FlowLayout& layout, std::span<const float> parameters, int device,
                std::shared_ptr<Channels> channels)
      : device_(device),
        max_shared_(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)),
        channels_(std::move(channels)),
        network_(layout),
        parameters_(upload(parameters)),
        packed_(allocate<float>(network_.packed_size(false))) {
    if (network_.shared_bytes(8) > max_shared_) {
      throw InputError(
          "the model's layers need {} kB of shared memory, and this GPU has {} kB; use --device "
          "cpu",
          network_.shared_bytes(8) / 1024, max_shared_ / 1024);
    }
    network_.pack(parameters_.get(), packed_.get(), false, nullptr);
    check(cudaStreamSynchronize(nullptr));
  }

  /// `points` has `columns` for each. A flow reads them, and a perceptron only writes them.
  void operator()(Direction direction, std::span<const float> conditions, std::size_t repeats,
                  std::span<float> points, std::size_t columns,
                  std::span<float> log_densities) const {
    use(device_);
    auto channel = channels_->borrow();
    const std::size_t given = network_.view().conditions, total = points.size() / columns;
    const std::size_t most = Channels::floats / (columns + 1 + given);
    for (std::size_t first = 0; first < total; first += most) {
      const std::size_t count = std::min(most, total - first);
      const auto own = points.subspan(first * columns, count * columns);
      float* staged = channel.memory.get();
      float* densities = staged + own.size();
      if (network_.view().block_count > 0) std::ranges::copy(own, staged);
      const std::size_t first_row = first / repeats, end_row = (first + count - 1) / repeats + 1;
      std::ranges::copy(conditions.subspan(first_row * given, (end_row - first_row) * given),
                        densities + count);
      run({direction, static_cast<int>(count), repeats, first % repeats, densities + count, staged,
           log_densities.empty() ? nullptr : densities},
          channel.stream.get());
      std::copy_n(staged, own.size(), own.begin());
      if (!log_densities.empty()) std::copy_n(densities, count, &log_densities[first]);
    }
    channels_->give_back(std::move(channel));
  }

 private:
  /// A large tile fetches each weight for more events. Small ones spread a small call over more of
  /// the device, which then answers sooner.
  void run(const MapCall& call, cudaStream_t stream) const {
    const auto launch = [&](auto kernel, int events) {
      Launch{static_cast<std::size_t>(parts(call.count, events)), stream,
             network_.shared_bytes(events)}(
          kernel, network_.view(),
          Weights{parameters_.get(), reinterpret_cast<const float4*>(packed_.get())}, call);
    };
    if (call.count > 2048 && 2 * network_.shared_bytes(64) <= max_shared_) {
      launch(map_points<64>, 64);
    } else if (call.count > 128 && network_.shared_bytes(32) <= max_shared_) {
      launch(map_points<32>, 32);
    } else {
      launch(map_points<8>, 8);
    }
    check(cudaStreamSynchronize(stream));
  }

  int device_;
  std::size_t max_shared_;
  std::shared_ptr<Channels> channels_;
  Network network_;
  DeviceArray<float> parameters_, packed_;
};

class Gpu : public Accelerator {
 public:
  explicit Gpu(int device) : device_(device) {
    use(device);
    for (const auto kernel : {map_points<8>, map_points<32>, map_points<64>}) {
      allow_shared_memory(kernel, device);
    }
  }

  [[nodiscard]] FlowMap load(const FlowLayout& layout,
                             std::span<const float> parameters) const override {
    return [network = loaded(layout, parameters), features = layout.features](
               Direction direction, std::span<const float> conditions, std::size_t repeats,
               std::span<float> points, std::span<float> log_densities) {
      (*network)(direction, conditions, repeats, points, features, log_densities);
    };
  }

  [[nodiscard]] MlpMap load(const MlpLayout& layout,
                            std::span<const float> parameters) const override {
    return
        [network = loaded({0, layout.front().inputs, layout}, parameters),
         columns = layout.back().outputs](std::span<const float> inputs, std::span<float> outputs) {
          (*network)(Direction::to_latent, inputs, 1, outputs, columns, {});
        };
  }

 private:
  [[nodiscard]] std::shared_ptr<const LoadedNetwork> loaded(
      const FlowLayout& layout, std::span<const float> parameters) const {
    use(device_);
    return std::make_shared<LoadedNetwork>(layout, parameters, device_, channels_);
  }

  int device_;
  std::shared_ptr<Channels> channels_ = std::make_shared<Channels>();
};

/// Which lane of a warp holds which element of a product is the one thing that the kernels take
/// from the hardware on trust. A GPU that differs there would give plausible, wrong numbers.
void check_product(const Accelerator& device) {
  const MlpLayout layout{{.inputs = 19, .outputs = 21}};
  Random random(1);
  std::vector<float> parameters(layout[0].end()), inputs(9 * layout[0].inputs);
  for (auto* values : {&parameters, &inputs}) {
    for (float& value : *values) value = static_cast<float>(random.uniform());
  }
  const Mlp network(layout, parameters);
  const auto agree = [](float found, float expected) {
    return std::abs(found / expected - 1) < 1e-5F;
  };
  if (!std::ranges::equal(network.on(device).evaluate(inputs), network.evaluate(inputs), agree)) {
    throw InputError("this GPU's matrix products are not the CPU's");
  }
}

}  // namespace

std::unique_ptr<Accelerator> open(int device) {
  int count = 0;
  if (const auto status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    throw InputError("CUDA finds no GPU ({})", cudaGetErrorString(status));
  }
  if (device >= count) throw InputError("the last GPU of this machine is cuda:{}", count - 1);
  auto opened = std::make_unique<Gpu>(device);
  check_product(*opened);
  return opened;
}

}  // namespace unsmear::gpu

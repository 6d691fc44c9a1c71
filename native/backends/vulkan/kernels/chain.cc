// A chain of image ops, run layer by layer: a GPU needs whole images to keep busy.
#include "kernels/table.h"

namespace lite_vulkan {
namespace {

class Chain final : public Kernel {
 public:
  Chain(const lite_op& op, lite_list layers) {
    constexpr size_t kMostLayers = 64;
    require(layers.count && layers.count <= kMostLayers);
    std::vector<lite_value> values;
    for (size_t i = 0; i < op.input_count; ++i) values.push_back(*op.inputs[i]);
    last_readers_.resize(op.input_count + layers.count);
    for (size_t i = 0; i < layers.count; ++i) {
      const auto own = read_table(lite_read_fused_layer, lite_table_at(layers, i), 5);
      const std::string type(reinterpret_cast<const char*>(lite_bytes_of(own.type)),
                             own.type.count);
      require(type != "conv_chain" && own.shape.count == 4);
      Layer layer{nullptr, ints_of(own.args), dims_of(own.shape), lite_dtype(own.dtype)};
      std::vector<const lite_value*> inputs;
      for (int64_t arg : layer.args) {
        require(uint64_t(arg) < values.size());
        inputs.push_back(&values[size_t(arg)]);
        last_readers_[size_t(arg)] = i;
      }
      const lite_value result = value_of(layer.dtype, Sizes(4)), *output = &result;
      layer.kernel = make_kernel({type.c_str(), lite_bytes_of(own.param), own.param.count,
                                  inputs.data(), inputs.size(), &output, 1});
      values.push_back(result);
      layers_.push_back(std::move(layer));
    }
    require(layers_.back().dtype == op.outputs[0]->dtype && op.outputs[0]->rank == 4);
  }

  const char* name() const override { return "layer_by_layer"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const size_t first = operands.inputs.size();
    std::vector<lite_value> values;
    for (const lite_value* input : operands.inputs) values.push_back(*input);
    for (const Layer& layer : layers_)
      values.push_back(value_of(layer.dtype, plan.sizes(layer.shape)));
    expect_fit(shape_of(values.back()) == shape_of(operands.output));
    values.back() = operands.output;
    place_inner_values(values, first, plan);
    for (size_t i = 0; i < layers_.size(); ++i) {
      std::vector<const lite_value*> inputs;
      for (int64_t arg : layers_[i].args) inputs.push_back(&values[size_t(arg)]);
      if (values[first + i].bytes) layers_[i].kernel->plan({inputs, values[first + i]}, plan);
    }
  }

 private:
  struct Layer {
    KernelPtr kernel;
    Sizes args;
    Dims shape;
    lite_dtype dtype;
  };

  // Each takes the lowest gap in the scratch among those that are still to be read.
  void place_inner_values(std::vector<lite_value>& values, size_t first, Plan& plan) const {
    struct Span {
      uint64_t start, end;
      size_t last_reader;
    };
    std::vector<Span> spans;  // In the order of their starts.
    uint64_t total = 0;
    for (size_t i = 0; i + 1 < layers_.size(); ++i) {
      const uint64_t size = round_up(uint64_t{values[first + i].bytes}, 256);
      uint64_t start = 0;
      for (const Span& span : spans) {
        if (span.last_reader >= i && span.start < start + size) start = std::max(start, span.end);
      }
      const auto later = std::find_if(spans.begin(), spans.end(),
                                      [&](const Span& span) { return span.start > start; });
      spans.insert(later, {start, start + size, last_readers_[first + i]});
      values[first + i].location.offset = size_t(start);
      total = std::max(total, start + size);
    }
    const lite_location scratch = plan.reserve(total);
    for (size_t i = first; i + 1 < values.size(); ++i) {
      values[i].location = {scratch.buffer, scratch.offset + values[i].location.offset};
    }
  }

  std::vector<Layer> layers_;
  std::vector<size_t> last_readers_;  // For each input, and then each layer.
};

}  // namespace

KernelPtr make_conv_chain(const lite_op& op) {
  const auto param = read_table(lite_read_conv_chain_param, lite_param_of(&op), 1);
  return std::make_unique<Chain>(op, param.links);
}

}  // namespace lite_vulkan

#include "backends/plugin/kernel.h"

namespace lite::plugin {
namespace {

class PluginKernel final : public Kernel {
 public:
  PluginKernel(std::shared_ptr<PreparedKernel> prepared, Context& context)
      : prepared_(std::move(prepared)),
        device_(*prepared_->device),
        context_(static_cast<PluginContext&>(context)),
        call_(prepared_->ops, prepared_->call.described.op_count, prepared_->whole),
        handle_(prepared_->handle) {
    for (size_t i = 0; i < call_.value_count(); ++i) call_.value(i) = prepared_->call.value(i);
  }
  ~PluginKernel() override {
    if (is_clone_ && device_.table.free_kernel && !device_.has_forked()) {
      device_.table.free_kernel(handle_);
    }
  }

  std::string name() const override {
    const auto own_name = device_.table.kernel_name;
    const char* name = own_name ? own_name(handle_) : nullptr;
    return name ? name : device_.table.name;
  }

  std::unique_ptr<Kernel> clone(Context& context) const override {
    return std::make_unique<PluginKernel>(prepared_, context);
  }

  uint64_t reshape(const Operands& operands, const std::vector<int64_t>& registers) override {
    const lite_backend& table = device_.table;
    if (table.clone_kernel && !is_clone_) {
      device_.call(table.clone_kernel, prepared_->handle, context_.handle, &handle_);
      is_clone_ = true;
    }
    for_each_operand(operands, [](lite_value& value, const Tensor& tensor) {
      set_shape(value, tensor.dtype, tensor.shape);
    });
    const Model* model = prepared_->model;
    for (size_t i = 0; model && i < call_.value_count(); ++i) {
      const Value& value = model->values[call_.id(i)];
      set_shape(call_.value(i), value.dtype, shape_of(value, registers));
    }
    call_.described.registers = registers.data(), call_.described.register_count = registers.size();
    scratch_bytes_ = 0;
    if (table.reshape) {
      device_.call(table.reshape, context_.handle, handle_, &call_.described, &scratch_bytes_);
    }
    if (scratch_bytes_ > kMaxBytes) throw OutOfMemory(scratch_bytes_);
    uint64_t total = round_up(scratch_bytes_, kAlignment);
    for (const Tensor* output : operands.outputs) {
      if (model) total += round_up(output->bytes(), kAlignment);
    }
    return total;
  }

  void run(const Operands& operands, char* scratch) override {
    for_each_operand(operands, [&](lite_value& value, const Tensor& tensor) {
      value.location = value.bytes ? context_.locate(tensor.data) : lite_location{};
    });
    call_.described.scratch = scratch_bytes_ ? context_.locate(scratch) : lite_location{};
    divert_outputs(operands, scratch, false);
    device_.call(device_.table.run, context_.handle, handle_, &call_.described);
    divert_outputs(operands, scratch, true);
  }

 private:
  template <class Visit>
  void for_each_operand(const Operands& operands, const Visit& visit) {
    size_t index = 0;
    for (const auto* group : {&operands.inputs, &operands.outputs}) {
      for (const Tensor* tensor : *group) visit(call_.operand(index++), *tensor);
    }
  }

  // The memory plan has the ops run in turn, so a run's output may lie where its input did. Such an
  // output is written to the scratch, and copied once the run `is_done`.
  void divert_outputs(const Operands& operands, char* scratch, bool is_done) {
    if (!prepared_->model) return;
    size_t offset = round_up(scratch_bytes_, kAlignment), index = operands.inputs.size();
    for (const Tensor* output : operands.outputs) {
      lite_value& value = call_.operand(index++);
      bool overlaps = false;
      for (const Tensor* input : operands.inputs) {
        overlaps |= value.bytes && input->raw() < output->raw() + value.bytes &&
                    output->raw() < input->raw() + input->bytes();
      }
      if (!overlaps) continue;
      if (is_done) {
        context_.copy(output->data, scratch + offset, value.bytes);
      } else {
        value.location = context_.locate(scratch + offset);
      }
      offset += round_up(value.bytes, kAlignment);
    }
  }

  const std::shared_ptr<PreparedKernel> prepared_;
  Device& device_;
  PluginContext& context_;
  Call call_;
  void* handle_;
  bool is_clone_ = false;
  size_t scratch_bytes_ = 0;
};

}  // namespace

PreparedKernel::~PreparedKernel() {
  if (is_created && device->table.free_kernel && !device->has_forked()) {
    device->table.free_kernel(handle);
  }
}

std::unique_ptr<Kernel> create_kernel(std::shared_ptr<PreparedKernel> prepared, Context& context) {
  Device& device = *prepared->device;
  device.call(device.table.create_kernel, device.info.device, &prepared->call.described,
              &prepared->handle);
  prepared->is_created = true;
  return std::make_unique<PluginKernel>(std::move(prepared), context);
}

}  // namespace lite::plugin

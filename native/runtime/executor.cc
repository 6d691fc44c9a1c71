#include "runtime/executor.h"

#include "runtime/tailoring.h"

namespace lite {

Executor::Executor(std::shared_ptr<const Schedule> schedule, Contexts contexts,
                   std::shared_ptr<State> state)
    : schedule_(std::move(schedule)),
      contexts_(std::move(contexts)),
      state_(std::move(state)),
      workspace_(*schedule_, contexts_),
      bound_outputs_(model()),
      interpreter_(*schedule_, contexts_, workspace_) {
  for (uint32_t id : model().inputs) {
    inputs_.emplace_back(model(), model().values[id], workspace_.io().sharer_of(id));
  }
  if (kHasState && !state_ && schedule_->file->has_state()) {
    state_ = std::make_shared<State>(schedule_->file);
  }
}

std::unique_ptr<Executor> Executor::fresh_copy(Contexts contexts) const {
  auto fresh = std::make_unique<Executor>(schedule_, std::move(contexts), state_);
  fresh->inputs_ = inputs_;
  for (size_t index = 0; kHasDevices && index < inputs_.size(); ++index) {
    fresh->inputs_[index].set_sharer(fresh->workspace_.io().sharer_of(model().inputs[index]));
  }
  fresh->bound_outputs_ = bound_outputs_;
  return fresh;
}

void Executor::resize_input(size_t index, const Shape& shape) {
  bool differs = inputs_[index].held().tensor.shape != shape;
  inputs_[index].resize(shape);
  resized_ |= differs;
}

void Executor::bind_output(size_t index, CallerBuffer buffer) {
  bound_outputs_.bind(index, buffer);
  has_outputs_ = false;
}

void Executor::bind_sizes(size_t index, const Shape& shape, Workspace& workspace) const {
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (inputs_[index].declared()[axis] >= 0) continue;
    workspace.shapes().bind(0, inputs_[index].value().shape[axis], shape[axis]);
  }
}

void Executor::bind_input(size_t index, const Tensor& tensor, bool is_shared) {
  bind_sizes(index, tensor.shape, workspace_);
  workspace_.tensors()[model().inputs[index]].data = tensor.data;
  workspace_.io().share(model().inputs[index], is_shared ? tensor.data : nullptr);
}

void Executor::run(CancellationToken& token) {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    Input& input = inputs_[index];
    if (!input.address()) fail("input '", input.value().name, "' has not been set");
    bind_input(index, input.tensor(), input.is_shared());
  }
  bound_outputs_.offer(workspace_.host(), inputs_);
  if (outputs_given_away_) workspace_.host().drop_outputs();
  outputs_given_away_ = false;
  workspace_.io().hold_on(nullptr, {});
  workspace_.io().set_lasting(true);
  execute(token);
  bound_outputs_.deliver(workspace_.tensors());
}

void Executor::run_on_device(CancellationToken& token, int target, const Tensor* inputs,
                             const std::vector<bool>& flagged, bool keep_outputs) {
  std::vector<uint32_t> held;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (!flagged[index]) continue;
    expect(is_direct_input(index, target), "the input is needed on the host");
    held.push_back(model().inputs[index]);
  }
  // The state lives on the host, so its next values never stay. Each result has memory of its own.
  for (size_t index = 0; index < model().output_names.size(); ++index) {
    uint32_t owner = owner_of(model(), model().blocks[0].results[index]);
    if (keep_outputs && schedule_->is_direct(owner, target)) held.push_back(owner);
  }
  run(token, inputs, contexts_[target].get(), std::move(held));
}

void Executor::run(CancellationToken& token, const Tensor* inputs, Context* device,
                   std::vector<uint32_t> held_on_device) {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    inputs_[index].check(inputs[index].shape);
    bind_input(index, inputs[index], false);
  }
  workspace_.host().drop_outputs();
  outputs_given_away_ = true;
  workspace_.io().hold_on(device, std::move(held_on_device));
  workspace_.io().set_lasting(false);
  execute(token);
}

void Executor::execute(CancellationToken& token) {
  has_outputs_ = resized_ = false;
  if (!kHasState || !state_) return run_ops(token);
  const State::Turn turn(*state_, token);
  turn.bind(model(), workspace_.tensors());
  if (kHasCaches) turn.caches().begin_run(*schedule_, contexts_, workspace_);
  run_ops(token);
  turn.update(model(), workspace_.tensors());
  if (kHasCaches) turn.caches().finish_run(model());
}

void Executor::rewind(CancellationToken& token, size_t sequence, int64_t length) {
  State::Turn(*state_, token).caches().rewind(sequence, length);
}

void Executor::copy_state(CancellationToken& token, State& source) {
  expect(bool(state_), "only clones of one predictor can copy state");
  state_->copy_from(source, token);
}

void Executor::reset_state(CancellationToken& token) {
  if (kHasState && state_) State::Turn(*state_, token).reset();
}

void Executor::run_ops(CancellationToken& token) {
  workspace_.shapes().begin_run();
  auto synchronize = [&] {
    for (size_t i = 0; kHasDevices && i < contexts_.size(); ++i) contexts_[i]->synchronize();
  };
  try {
    interpreter_.run_block(0, 0, token);
    synchronize();
  } catch (const std::exception&) {
    interpreter_.launcher().recover();
    synchronize();  // Queued work must not outlive the memory that it uses.
    if (caught_out_of_memory()) release_activations();
    throw;
  }
  has_outputs_ = true;
}

HeldTensor Executor::output(size_t index) {
  if (!has_outputs_) fail("output '", model().output_names[index], "' is not there yet: call run");
  uint32_t id = model().blocks[0].results[index];
  Tensor tensor = workspace_.tensors()[id];
  tensor.data = bound_outputs_.address_of(index, tensor);
  return {tensor, workspace_.host().output_memory(owner_of(model(), id))};
}

const Tensor* Executor::shaped_value(uint32_t id) {
  const Value& value = model().values[id];
  const bool has_shape =
      value.storage == Storage::kConstant || workspace_.shapes().was_entered(value.stage);
  return has_shape ? &workspace_.tensors()[id] : nullptr;
}

// Sizes that have been neither set nor run count as typical ones.
size_t Executor::arena_bytes() {
  if (has_outputs_ && !resized_) return workspace_.arena_bytes();
  Workspace preview(*schedule_, contexts_);
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].is_sized()) bind_sizes(index, inputs_[index].held().tensor.shape, preview);
  }
  try {
    preview.plan(0, 0);
  } catch (const Error&) {
    return 0;  // The model does not take these sizes.
  }
  return preview.arena_bytes();
}

size_t Executor::held_bytes() {
  size_t total = workspace_.held_bytes() + interpreter_.control_flow().held_bytes();
  if (state_) total += state_->bytes();
  for (const Input& input : inputs_) total += input.held().memory ? input.held().memory->size : 0;
  for (auto& context : contexts_) {
    TempAllocator::Usage usage = context->temporaries().usage();
    total += usage.in_use + usage.waiting + usage.cached;
  }
  return total;
}

void Executor::release_activations() {
  has_outputs_ = false;
  workspace_.shrink();
  interpreter_.launcher().release();
  interpreter_.control_flow().release();
  for (auto& context : contexts_) context->temporaries().shrink();
}

void Executor::shrink() {
  release_activations();
  for (Input& input : inputs_) input.shrink();
}

}  // namespace lite

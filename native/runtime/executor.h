#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/workspace.h"

namespace lite {

// Runs a schedule. It owns its activations and is used by one thread at a time.
class Executor {
 public:
  // An array that keeps its memory alive, whatever becomes of the executor.
  struct Held {
    Tensor tensor;
    MemoryPtr memory;
  };
  struct Placement {
    std::string name, type, target, kernel;
    double seconds;  // Spent in this op while profiling was on.
  };

  explicit Executor(std::shared_ptr<const Schedule> schedule);

  const std::shared_ptr<const Schedule>& schedule() const { return schedule_; }
  const Model& model() const { return schedule_->model(); }
  const Value& input_value(size_t index) const { return model().values[model().inputs[index]]; }
  // The sizes that an input must have, with -1 for those that are free.
  const Shape& declared_shape(size_t index) const { return inputs_[index].declared; }

  // The zero-copy path: the inputs and outputs live in buffers that are reused from run to run.
  void resize_input(size_t index, const Shape& shape);
  const Held& input(size_t index);
  void run();
  Held output(size_t index);

  // Runs on the caller's arrays, in input order. No later run writes to the outputs.
  void run(const Tensor* inputs);

  size_t arena_bytes();
  size_t held_bytes();
  // The type and current shape of a value, or null if the last run did not reach it.
  const Tensor* shaped_value(uint32_t id);
  // Frees all memory that the next run can allocate again, the last outputs included.
  void shrink();

  void set_profiling(bool on);
  std::vector<Placement> placement() const;

 private:
  using Stamp = Workspace::Stamp;
  struct Input {
    Shape declared;
    Held held;
    bool is_sized = false;
  };
  struct Launch {
    std::unique_ptr<Kernel> kernel;
    Operands operands;
    Stamp stamp = 0;
    bool has_work = false;
    double seconds = 0;
  };

  void check_input(size_t index, const Shape& shape) const;
  void bind_sizes(size_t index, const Shape& shape, Workspace& workspace) const;
  void bind_input(size_t index, const Tensor& tensor);
  void execute();
  Stamp plan(uint32_t stage, Stamp previous);
  Stamp enter(uint32_t stage, Stamp previous);
  void run_block(uint32_t index, Stamp previous);
  void launch(const Task& task, Stamp stamp);
  void copy(const Task& task);
  Stamp read_dims(const Op& op, Stamp stamp);
  Stamp run_if(const Op& op, Stamp stamp);
  void describe_block(uint32_t index, std::vector<Placement>& rows) const;

  std::shared_ptr<const Schedule> schedule_;
  std::vector<std::shared_ptr<Context>> contexts_;
  Workspace workspace_;
  std::vector<Input> inputs_;
  std::vector<Launch> launches_;
  std::vector<MemoryPtr> scratch_;  // Per target.
  bool has_outputs_ = false, outputs_given_away_ = false, resized_ = false, profiling_ = false;
};

}  // namespace lite

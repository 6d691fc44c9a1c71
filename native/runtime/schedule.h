#pragma once

#include <memory>
#include <vector>

#include "runtime/backend.h"
#include "runtime/model_file.h"

namespace lite {

constexpr int kHostSpace = 0;

// Names in order, each once, as in "concat, pad". A std::set would add 2 KB to the library.
class NameList {
 public:
  NameList() = default;
  NameList(std::initializer_list<const char*> names);

  // One name, or another list's text.
  void insert(std::string_view names);
  bool empty() const { return text_.empty(); }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// A kernel throws this too, if it calls on others that a tailored build leaves out.
struct MissingKernels : Error {
  explicit MissingKernels(NameList missing, const std::string& message = "")
      : Error(message), names(std::move(missing)) {}
  NameList names;
};

// One thing for the executor to do.
struct Task {
  enum Kind { kKernel, kView, kCopy, kReadDims, kIf, kLoop, kCarry, kSegment };
  Kind kind;
  const Op* op = nullptr;
  int target = 0;                              // Whose kernel runs, or whose context copies.
  size_t kernel = 0;                           // An index into `Schedule::kernels`.
  uint32_t value = 0;                          // What a copy moves,
  IoDirection direction = IoDirection::kHtoD;  // and which way.
  size_t segment = 0;                          // A segment's number,
  size_t length = 0;                           // and how many of the next tasks belong to it.
  // For a claimed run, `op` lies in no block. The run is `length` ops from the step `segment`.
};

// A model with a kernel picked and prepared for each op, and copies put in where a value crosses
// memory spaces. It never changes once built, and a predictor shares it with its clones.
struct Schedule {
  Schedule(std::shared_ptr<const ModelFile> file, std::vector<std::shared_ptr<Backend>> targets);

  const Model& model() const { return file->model(); }
  // Targets that use host memory share space 0. Any other has a space of its own.
  int space_of(int target) const { return on_host[target] ? kHostSpace : target + 1; }
  bool has_device() const { return std::count(on_host.begin(), on_host.end(), false) > 0; }
  bool is_used_in(uint32_t owner, int space) const { return spaces_using[owner] >> space & 1; }
  // Whether only this device works on a value, so that the caller may hold it in the device's
  // memory.
  bool is_direct(uint32_t owner, int target) const {
    return !on_host[target] && (spaces_working[owner] & ~(1u << space_of(target))) == 0;
  }
  // Whether it is also an input or an output, and so shares its memory there with no other value.
  bool is_direct_io(uint32_t owner, int target) const {
    const Storage storage = model().values[owner].storage;
    return (storage == Storage::kInput || storage == Storage::kOutput) && is_direct(owner, target);
  }

  std::shared_ptr<const ModelFile> file;
  std::vector<std::shared_ptr<Backend>> targets;
  std::vector<bool> on_host;
  Contexts contexts;               // Those that prepared the kernels.
  std::vector<MemoryPtr> uploads;  // The constants that are not used where they lie in the file.
  // Per space and value: its type and, for a constant, its shape and address.
  std::vector<std::vector<Tensor>> tensors;
  std::vector<uint32_t> spaces_using;    // Per storage owner, a bit for each space.
  std::vector<uint32_t> spaces_working;  // The same, less those that it only passes through.
  std::vector<std::unique_ptr<Kernel>> kernels;
  std::vector<std::vector<Task>> blocks;
  size_t segment_count = 0;
  std::vector<std::vector<uint32_t>> stage_values;  // Per stage, the values that it shapes.
  // Of those, the inputs, the outputs and their views, which can move with no change of shape.
  std::vector<std::vector<uint32_t>> stage_io_values;
  std::vector<uint32_t> output_owners;  // The values that own an output's memory.
};

// How many values an op carries from round to round. Only a loop has any.
size_t carried_count(const Op& op);

Operands operands_of(const Op& op, const std::vector<Tensor>& tensors);

}  // namespace lite

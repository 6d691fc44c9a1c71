// Works out which lines of each value in a chain are made, and which are kept, at every step.
#pragma once

#include <vector>

#include "kernels/line_kernel.h"

namespace lite {

constexpr size_t kMaxLinks = 64;

struct LinkNode {
  const LineKernel* kernel;  // Null if the link's result is empty.
  const std::vector<int64_t>* args;
  const Operands* operands;
  int64_t height;
  size_t line_bytes;
  // The link that has it as input 0, if nothing else reads it. Else 0.
  size_t only_reader = 0, reads = 0;

  // The lines of an input that are needed to make `lines`.
  Span needs(size_t input, Span lines) const;
};

// What one link does in one step. Its readers need the lines from `kept` to the end of `made`.
struct LinkStep {
  int64_t kept = 0;
  Span made{0, 0};
};

class LineSchedule {
 public:
  std::vector<LinkNode> links;
  int64_t input_count = 0;

  void add(const LinkNode& node);
  // Widens `lines` to whole groups of the link's grain.
  Span in_groups(size_t link, Span lines) const;

  // Calls `visit(steps)`, with an entry for each link, for every `stride` lines of the last one.
  template <class Visit>
  void walk(Span band, int64_t stride, const Visit& visit) const {
    LinkStep steps[kMaxLinks];
    for (int64_t line = band.begin; line < band.end; line = steps[links.size() - 1].made.end) {
      advance({line, std::min(line + stride, band.end)}, stride, steps);
      visit(steps);
    }
  }

 private:
  int64_t longest_step(size_t link, int64_t stride) const;
  void advance(Span lines, int64_t stride, LinkStep* steps) const;
};

}  // namespace lite

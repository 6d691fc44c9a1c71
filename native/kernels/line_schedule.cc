#include "kernels/line_schedule.h"

namespace lite {

// Sizes that are free may turn out to broadcast. Such an input is kept whole.
Span LinkNode::needs(size_t input, Span lines) const {
  const Shape &source = operands->inputs[input]->shape, &own = operands->outputs[0]->shape;
  const Reading reading = kernel->reading(input);
  if (reading == Reading::kWindowed) return kernel->source_lines(lines);
  bool is_aligned = reading == Reading::kAligned && source[0] == own[0] && source[1] == own[1];
  return is_aligned ? lines : Span{0, source[0] * source[1]};
}

Span LineSchedule::in_groups(size_t link, Span lines) const {
  const int64_t grain = links[link].kernel->grain(), height = links[link].height;
  if (grain == 1) return lines;
  int64_t last = lines.end % height;
  return {lines.begin - lines.begin % height % grain,
          lines.end - last + std::min(round_up(last, grain), height)};
}

// A reader with nothing to make now still holds on to the lines that its next one will need.
void LineSchedule::advance(Span lines, LinkStep* steps) const {
  Span wanted[kMaxLinks];
  std::fill_n(wanted, links.size(), Span{INT64_MAX, 0});
  wanted[links.size() - 1] = lines;
  for (size_t link = links.size(); link--;) {
    const LinkNode& node = links[link];
    LinkStep& step = steps[link];
    if (!node.kernel || wanted[link].begin == INT64_MAX) {
      step.made.begin = step.made.end;
      continue;
    }
    Span own = in_groups(link, wanted[link]);
    int64_t first = std::max(own.begin, step.made.end);
    step = {own.begin, {first, std::max(first, own.end)}};
    for (size_t input = 0; input < node.args->size(); ++input) {
      int64_t source = (*node.args)[input] - input_count;
      if (source < 0) continue;
      Span needed = node.needs(input, step.made);
      wanted[source].begin = std::min(wanted[source].begin, needed.begin);
      if (step.made.size()) wanted[source].end = std::max(wanted[source].end, needed.end);
    }
  }
}

}  // namespace lite

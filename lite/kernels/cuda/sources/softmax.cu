struct SoftmaxArgs {
  float* y;  // May be x.
  const float* x;
  Lines lines;
};

KERNEL(softmax, SoftmaxArgs) {
  const Team team(args.lines);
  float top = -infinity(), total = 0;
  team.for_each([&](int, int index) { top = fmaxf(top, args.x[index]); });
  top = team.combine(top, [](float a, float b) { return fmaxf(a, b); });
  team.for_each([&](int, int index) { total += expf(args.x[index] - top); });
  const float scale = 1 / team.sum(total);
  team.for_each([&](int, int index) { args.y[index] = expf(args.x[index] - top) * scale; });
}

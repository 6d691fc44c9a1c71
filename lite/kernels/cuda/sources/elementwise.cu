// Follows a generated `Program`, `Result` and `evaluate`.

struct ElementwiseArgs {
  Result* y;
  int count;
  Divisor columns;
  Program program;
};

KERNEL(elementwise, ElementwiseArgs) {
  const int index = thread_index();
  if (index >= args.count) return;
  args.y[index] = evaluate(args.program, index, split(index, args.columns).remainder);
}

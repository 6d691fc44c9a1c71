struct RangeArgs {
  i64* y;
  int count;
};

KERNEL(range, RangeArgs) {
  const int index = thread_index();
  if (index < args.count) args.y[index] = index;
}

// The values travel in the launch itself, so new sizes need no copy and no wait.
struct DimsArgs {
  i64* y;
  int count;
  i64 values[32];
};

KERNEL(dims_value, DimsArgs) {
  const int index = thread_index();
  if (index < args.count) args.y[index] = args.values[index];
}

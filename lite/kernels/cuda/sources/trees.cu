// A thread walks one tree for one row. Then a thread adds up one target of one row, in order.

struct TreeArgs {
  float* y;
  const float* x;
  const u32* nodes;
  const u32* trees;
  const float* leaves;
  int* reached;  // [tree][row], and -1 where the tree is damaged.
  int rows, features, node_count, tree_count, leaf_count, width, targets;
  FaultReport fault;
};

INLINE u32 key_in(const float* row, u32 column) {
  if (column == 0) return 0;
  const u32 bits = __float_as_int(row[(column - 1) / 2]), size = bits & 0x7fffffff;
  if (size > 0x7f800000) return column % 2 ? 0 : 0xffffffff;
  return bits >> 31 ? 0x80000000 - size : 0x80000000 + size;
}

INLINE int leaf_of(const TreeArgs& args, const u32* tree, const float* row) {
  const u32 count = args.node_count;
  if (tree[1] > count || tree[2] > u32(args.targets - args.width)) return -1;
  for (u32 at = tree[0], step = 0; at < count; ++step) {
    const u32* node = args.nodes + 3 * at;
    if (step == tree[1] || (node[0] == 0 && node[2] == at)) {
      return node[1] < u32(args.leaf_count) ? node[1] : -1;
    }
    if (node[0] > 2 * u32(args.features)) return -1;
    at = node[2] + (key_in(row, node[0]) > node[1]);
  }
  return -1;
}

KERNEL(find_leaves, TreeArgs) {
  const int index = thread_index(), tree = index / args.rows, row = index % args.rows;
  if (tree >= args.tree_count) return;
  const int leaf = leaf_of(args, args.trees + 3 * tree, args.x + row * args.features);
  if (leaf < 0) report(args.fault, tree, args.tree_count);
  args.reached[index] = leaf;
}

KERNEL(add_leaves, TreeArgs) {
  const int index = thread_index(), target = index / args.rows, row = index % args.rows;
  if (target >= args.targets) return;
  float sum = 0;
  for (int tree = 0; tree < args.tree_count; ++tree) {
    const u32 place = target - args.trees[3 * tree + 2];
    if (place >= u32(args.width)) continue;
    const int leaf = args.reached[tree * args.rows + row];
    if (leaf >= 0) sum += args.leaves[leaf * args.width + place];
  }
  args.y[row * args.targets + target] = sum;
}

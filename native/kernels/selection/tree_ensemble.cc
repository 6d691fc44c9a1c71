// Ensembles of decision trees, laid out as lite/ops/trees.py says. A step down a tree has no
// branch to mispredict, and eight walks go on at once, so that each hides the others' loads.
#include "kernels/host_kernel.h"

namespace lite {
namespace {

struct TreeNode {
  uint32_t column, bound, child;
};

struct Tree {
  uint32_t root, depth, first_target;
};

constexpr int kWalks = 8;
constexpr const char* kDamagedTrees = "the trees are damaged";

// The keys of `stride` rows are interleaved, and `keys` points at this row's first.
void write_keys(const float* row, int64_t features, int64_t stride, uint32_t* keys) {
  keys[0] = 0;
  for (int64_t feature = 0; feature < features; ++feature) {
    const uint32_t bits = reinterpret_cast<const uint32_t*>(row)[feature];
    const uint32_t size = bits & 0x7fffffff, sign = -(bits >> 31), nan = -(size > 0x7f800000);
    const uint32_t key = 0x80000000 + ((size ^ sign) - sign);
    keys[(2 * feature + 1) * stride] = key & ~nan;
    keys[(2 * feature + 2) * stride] = key | nan;
  }
}

// Turns each of `ends` from a root into its leaf's index. The walks have a row each, or share one.
template <int kRows>
[[gnu::noinline]] void walk(const TreeNode* nodes, const uint32_t* keys, uint32_t depth,
                            uint32_t (&ends)[kWalks]) {
  uint32_t at[kWalks];
  _Pragma("GCC unroll 8") for (int i = 0; i < kWalks; ++i) at[i] = ends[i];
  for (; depth; --depth) {
    _Pragma("GCC unroll 8") for (int i = 0; i < kWalks; ++i) {
      const TreeNode& node = nodes[at[i]];
      at[i] = node.child + (node.bound < keys[size_t(node.column) * kRows + i % kRows]);
      // Otherwise the compiler makes vectors of the walks, and fills them lane by lane.
      asm("" : "+r"(at[i]));
    }
    if (depth % 2) continue;
    // Most leaves of a lopsided tree lie well above its deepest.
    uint32_t columns = 0;
    _Pragma("GCC unroll 8") for (int i = 0; i < kWalks; ++i) columns |= nodes[at[i]].column;
    if (!columns) break;
  }
  _Pragma("GCC unroll 8") for (int i = 0; i < kWalks; ++i) ends[i] = nodes[at[i]].bound;
}

class TreeEnsemble : public HostKernel<TreeEnsemble, TreeEnsembleParam> {
 public:
  static constexpr const char* kName = "tree_ensemble";
  static constexpr size_t kInputs = 4;

  void prepare(const Operands& operands) override {
    are_nodes_constant_ = operands.inputs[1]->data;
    if (are_nodes_constant_) check_nodes(*operands.inputs[1]);
  }

  uint64_t plan(const Operands& operands) {
    const Tensor &x = *operands.inputs[0], &leaves = *operands.inputs[3], &y = *operands.outputs[0];
    for (const Tensor* matrix : {&x, &leaves, &y}) {
      expect_fit(matrix->dtype == DType::kFloat32 && matrix->shape.rank == 2);
    }
    node_count_ = rows_of_three(*operands.inputs[1]);
    tree_count_ = rows_of_three(*operands.inputs[2]);
    rows_ = x.shape[0], features_ = x.shape[1], targets_ = y.shape[1];
    leaf_count_ = leaves.shape[0], width_ = leaves.shape[1];
    expect_fit(y.shape[0] == rows_ && width_ <= targets_ && features_ < INT32_MAX / 2);
    group_keys_ = (2 * features_ + 1) * kWalks;
    // A tile's keys stay in the first cache, while each tree serves all of its rows.
    tile_groups_ = std::clamp<int64_t>(kTileKeys / group_keys_, 1, 16);
    return uint64_t(pool().threads()) * tile_groups_ * group_keys_ * sizeof(uint32_t);
  }

  void run(const Operands& operands, char* scratch) override {
    if (!are_nodes_constant_) check_nodes(*operands.inputs[1]);
    expect(last_column_ <= 2 * features_, "a tree reads a feature that the input lacks");
    const Forest forest{static_cast<const TreeNode*>(operands.inputs[1]->data),
                        static_cast<const Tree*>(operands.inputs[2]->data),
                        operands.inputs[3]->floats()};
    int64_t steps = 0;
    for (const Tree* tree = forest.trees; tree < forest.trees + tree_count_; ++tree) {
      expect(tree->root < node_count_ && tree->depth <= node_count_ &&
                 tree->first_target <= targets_ - width_,
             kDamagedTrees);
      steps += tree->depth;
    }
    const double cycles = 2.0 * double(rows_) * double(steps + tree_count_ * width_ + features_);
    const int64_t groups = (rows_ + kWalks - 1) / kWalks;
    pool().for_ranges(groups, cycles, [&](int64_t begin, int64_t end, int thread) {
      uint32_t* keys = reinterpret_cast<uint32_t*>(scratch) + thread * tile_groups_ * group_keys_;
      for (int64_t row = begin * kWalks, last = std::min(end * kWalks, rows_); row < last;) {
        const int64_t whole = std::min((last - row) / kWalks, tile_groups_);
        const int64_t count = whole ? whole * kWalks : 1;
        const float* x = operands.inputs[0]->floats() + row * features_;
        float* sums = operands.outputs[0]->floats() + row * targets_;
        std::fill_n(sums, count * targets_, 0.f);
        whole ? add_tile(forest, x, whole, keys, sums) : add_row(forest, x, keys, sums);
        row += count;
      }
    });
  }

 private:
  static constexpr int64_t kTileKeys = 4096;

  struct Forest {
    const TreeNode* nodes;
    const Tree* trees;
    const float* leaves;
  };

  static int64_t rows_of_three(const Tensor& table) {
    expect_fit(table.dtype == DType::kInt32 && table.shape.rank == 2 && table.shape[1] == 3);
    return table.shape[0];
  }

  // Once no step can leave the nodes or the keys, the walks need no checks.
  void check_nodes(const Tensor& table) {
    const int64_t count = rows_of_three(table);
    const auto* nodes = static_cast<const TreeNode*>(table.data);
    last_column_ = 0;
    for (const TreeNode* node = nodes; node < nodes + count; ++node) {
      expect(node->child < count - (node->column != 0), kDamagedTrees);
      last_column_ = std::max<int64_t>(last_column_, node->column);
    }
  }

  [[gnu::always_inline]] void add_leaf(const float* leaves, uint32_t leaf, float* sums) const {
    expect(leaf < leaf_count_, kDamagedTrees);
    if (width_ == 1) {
      *sums += leaves[leaf];
    } else {
      add_values(leaves + leaf * width_, width_, sums);
    }
  }

  [[gnu::noinline]] static void add_values(const float* __restrict values, int64_t count,
                                           float* __restrict sums) {
    for (int64_t i = 0; i < count; ++i) sums[i] += values[i];
  }

  // Eight rows go down one tree together.
  void add_tile(Forest forest, const float* x, int64_t groups, uint32_t* keys, float* sums) const {
    for (int64_t row = 0; row < groups * kWalks; ++row) {
      write_keys(x + row * features_, features_, kWalks,
                 keys + row / kWalks * group_keys_ + row % kWalks);
    }
    for (const Tree* tree = forest.trees; tree < forest.trees + tree_count_; ++tree) {
      float* own = sums + tree->first_target;
      for (int64_t group = 0; group < groups; ++group) {
        uint32_t ends[kWalks];
        std::fill_n(ends, kWalks, tree->root);
        walk<kWalks>(forest.nodes, keys + group * group_keys_, tree->depth, ends);
        for (uint32_t leaf : ends) add_leaf(forest.leaves, leaf, own), own += targets_;
      }
    }
  }

  // One row goes down eight trees together.
  void add_row(Forest forest, const float* x, uint32_t* keys, float* sums) const {
    write_keys(x, features_, 1, keys);
    for (int64_t first = 0; first < tree_count_; first += kWalks) {
      const Tree* trees = forest.trees + first;
      const int count = int(std::min<int64_t>(tree_count_ - first, kWalks));
      uint32_t ends[kWalks], depth = 0;
      for (int i = 0; i < kWalks; ++i) {
        const Tree& tree = trees[std::min(i, count - 1)];
        ends[i] = tree.root, depth = std::max(depth, tree.depth);
      }
      walk<1>(forest.nodes, keys, depth, ends);
      for (int i = 0; i < count; ++i)
        add_leaf(forest.leaves, ends[i], sums + trees[i].first_target);
    }
  }

  bool are_nodes_constant_ = false;
  int64_t rows_ = 0, features_ = 0, targets_ = 0, width_ = 0, last_column_ = 0;
  int64_t node_count_ = 0, tree_count_ = 0, leaf_count_ = 0, group_keys_ = 0, tile_groups_ = 0;
};

}  // namespace

KernelPtr make_tree_ensemble(const Op& op, HostContext& context) {
  return TreeEnsemble::make(op, context);
}

}  // namespace lite

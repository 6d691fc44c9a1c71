"""Ensembles of decision trees."""

from __future__ import annotations

from collections.abc import Iterator

from lite.kernels import kernel
from lite.kernels.cuda.base import CudaKernel, Launch, blocks_for, read, require_indexable


@kernel("tree_ensemble", "cuda")
class TreeEnsemble(CudaKernel):
    def sources(self) -> list[str]:
        return [read("trees.cu")]

    def scratch_bytes(self) -> int:
        walks = self.inputs[0].shape[0] * self.inputs[2].shape[0]
        require_indexable(walks)
        return 4 * walks

    def launches(self) -> Iterator[Launch]:
        (x, nodes, trees, leaves), (y,) = self.inputs, self.outputs
        fields = {
            "y": y.address,
            "x": x.address,
            "nodes": nodes.address,
            "trees": trees.address,
            "leaves": leaves.address,
            "reached": self.scratch.address,
            "rows": x.shape[0],
            "features": x.shape[1],
            "node_count": nodes.shape[0],
            "tree_count": trees.shape[0],
            "leaf_count": leaves.shape[0],
            "width": leaves.shape[1],
            "targets": y.shape[1],
            "fault": self.context.fault_report("tree_ensemble: the trees are damaged"),
        }
        if walks := x.shape[0] * trees.shape[0]:
            yield Launch("find_leaves", (blocks_for(walks),), fields)
        yield Launch("add_leaves", (blocks_for(y.size),), fields)

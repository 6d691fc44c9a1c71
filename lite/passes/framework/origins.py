"""Keeps track of the source nodes that rewrites fuse, for `lite inspect` to show."""

from __future__ import annotations

from collections.abc import Sequence

from lite import ops
from lite.ir.graph import Node, Value

# These travel through the graph under the names of the ops that they pass.
_LAYOUT = (ops.TransposeParam, ops.ReshapeParam)


def hand_on(removed: Sequence[Node], added: Sequence[Node], result: Value) -> None:
    """A removed node's names go to the added one of its name, or else to the last.

    If nothing was added, they go to the node whose result has taken their place.
    """
    heirs = [node for node in added if not node.removed and not isinstance(node.param, _LAYOUT)]
    if not heirs and (maker := result.producer) and not isinstance(maker.param, _LAYOUT):
        heirs, maker.origins = [maker], maker.origins or (maker.name,)
    for old in removed if heirs else ():
        if old not in added and not isinstance(old.param, _LAYOUT):
            heir = next((node for node in heirs if node.name == old.name), heirs[-1])
            heir.origins = tuple(dict.fromkeys((*heir.origins, *(old.origins or [old.name]))))

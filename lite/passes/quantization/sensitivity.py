"""Finds the error that each layer causes alone, in as many trials as a model's size allows."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence

from lite.passes.quantization.layers import Layer
from lite.progress import with_progress

# A trial takes time in step with all the weights, so one for each layer grows as their square.
_TRIED_BYTES, _LEAST_TRIALS = 16e9, 32

Group = tuple[Layer, ...]


def affordable_trials(layers: Sequence[Layer]) -> int:
    size = sum(layer.weights.nbytes for layer in layers)
    return max(int(_TRIED_BYTES / max(size, 1)), _LEAST_TRIALS)


def _by_role(layers: Sequence[Layer], most: int) -> list[Group]:
    """Layers of one shape, which as a rule do one job in each block. Rare shapes go together."""
    roles: dict[Hashable, list[Layer]] = {}
    for layer in layers:
        roles.setdefault((layer.node.op.name, layer.weights.shape), []).append(layer)
    groups = sorted(roles.values(), key=len, reverse=True)
    rest = tuple(layer for group in groups[most - 1 :] for layer in group)
    return [*map(tuple, groups[: most - 1]), *([rest] if rest else [])]


def own_errors(
    layers: Sequence[Layer], error_of: Callable[[Group], float], trials: int
) -> dict[Layer, float]:
    """`error_of` gives the error when only some layers are quantized.

    With fewer trials than layers, the group that errs most is halved again and again. The layers'
    errors are nearly independent, so those that end in one group share the square of its error.
    """
    is_few = len(layers) <= trials
    pending = [(layer,) for layer in layers] if is_few else _by_role(layers, trials // 4)
    errors: dict[Group, float] = {}
    for left in with_progress(range(min(trials, len(layers)), 0, -1), "Finding sensitive layers"):
        if not pending:
            divisible = [group for group in errors if len(group) > 1]
            if left < 2 or not divisible:
                break
            worst = max(divisible, key=errors.__getitem__)
            pending = [worst[: len(worst) // 2], worst[len(worst) // 2 :]]
            del errors[worst]
        group = pending.pop()
        errors[group] = error_of(group)
    return {x: error / math.sqrt(len(group)) for group, error in errors.items() for x in group}

"""Scores a large batch on a local Dask cluster.

python examples/dask_scoring.py model.lite inputs.npy outputs.npz [--workers 2] [--chunk 32]
"""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
from dask.distributed import Client, LocalCluster
from numpy.typing import NDArray

import lite

Outputs = dict[str, NDArray[Any]]


def score_chunk(chunk: NDArray[Any], predictor: lite.Predictor) -> Outputs:
    # A worker's threads share what was scattered to it, so each task takes a clone.
    return predictor.clone().run({predictor.input_names[0]: chunk})


def score(client: Client, predictor: lite.Predictor, batch: NDArray[Any], size: int) -> Outputs:
    shared = client.scatter(predictor, broadcast=True, hash=False)  # One copy for each worker.
    chunks = client.scatter(np.split(batch, range(size, len(batch), size)), hash=False)
    parts = client.gather(client.map(score_chunk, chunks, predictor=shared))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores a batch on a local Dask cluster.")
    parser.add_argument("model", help="a .lite file with one input, whose axis 0 is the batch")
    parser.add_argument("inputs", help="a .npy file")
    parser.add_argument("outputs", help="the .npz file to write")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--chunk", type=int, default=32, help="samples in each task")
    args = parser.parse_args()

    predictor, batch = lite.load(args.model, threads=1), np.load(args.inputs)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=args.workers, **loopback) as cluster, Client(cluster) as client:
        outputs = score(client, predictor, batch, args.chunk)
    np.savez(args.outputs, **outputs)
    print(f"scored {len(batch)} samples on {args.workers} workers")


if __name__ == "__main__":
    main()

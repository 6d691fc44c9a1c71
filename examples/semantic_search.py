"""Ranks sentences against a question with all-MiniLM-L6-v2: `make demo`.

    python examples/semantic_search.py ["QUESTION" ["SENTENCE" ...]]

Needs the `demo` extra. The first run downloads the model (90 MB) from Hugging Face.
"""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import lite

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
QUESTION = "How do I keep my houseplants alive?"
SENTENCES = [
    "The night train to Vienna leaves at ten.",
    "Water a fern when the top of its soil feels dry.",
    "Interest rates rose for the third month running.",
    "Most indoor plants do best in bright, indirect light.",
    "Knead the dough until it springs back.",
]


def embed(predictor: lite.Predictor, tokenizer: Tokenizer, texts: list[str]) -> NDArray[Any]:
    """A unit vector for each text: the mean of its tokens' states."""
    encoded = tokenizer.encode_batch(texts)
    ids = np.array([text.ids for text in encoded], np.int64)
    mask = np.array([text.attention_mask for text in encoded], np.int64)
    outputs = predictor.run({"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})
    sums = (outputs["last_hidden_state"] * mask[..., None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main(question: str = QUESTION, *given: str) -> None:
    sentences = list(given) or SENTENCES
    source = Path(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "minilm.lite")
        summary = lite.optimize(source, model)
        start = time.perf_counter()
        predictor = lite.load(model)
        loaded = time.perf_counter()
        vectors = embed(predictor, tokenizer, [question, *sentences])
        finished = time.perf_counter()
    print(f"{question}\n")
    for score, sentence in sorted(zip(vectors[1:] @ vectors[0], sentences, strict=True))[::-1]:
        print(f"  {score:5.2f}  {sentence}")
    print(f"\nfile  {summary.file_bytes / 1e6:.1f} MB, {summary.ops_after} ops")
    print(f"load  {(loaded - start) * 1e3:.1f} ms")
    print(f"run   {(finished - loaded) * 1e3:.1f} ms for {len(vectors)} texts, the first time")


if __name__ == "__main__":
    main(*sys.argv[1:])

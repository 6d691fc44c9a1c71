"""Reads the text in pictures, with a folder of PP-OCR models.

    python examples/read_text.py FOLDER PICTURE...

FOLDER holds a detector and a recogniser, with `det` and `rec` in their names: .onnx or .lite files,
or Paddle folders. The characters come from the recogniser's metadata, or else from a .txt file in
FOLDER with one on each line. Needs the `examples` extra.
"""

from __future__ import annotations

import argparse
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import lite

Pixels = NDArray[Any]

DETECTOR_SIDES, DETECTOR_STEP, LINE_HEIGHT = (640, 1280), 32, 48
IS_TEXT, IS_LINE, MARGIN = 0.3, 0.5, 1.6


def open_model(folder: Path, role: str) -> lite.Predictor:
    named = sorted(path for path in folder.iterdir() if role in path.name)
    models = [path for path in named if path.suffix in (".onnx", ".lite") or path.is_dir()]
    if not models:
        raise FileNotFoundError(f"{folder} has no model with {role!r} in its name")
    if models[0].suffix == ".lite":
        return lite.load(models[0])
    with tempfile.TemporaryDirectory() as work:
        lite.optimize(models[0], Path(work, "model.lite"))
        return lite.load(Path(work, "model.lite"))


def alphabet_of(recogniser: lite.Predictor, folder: Path) -> list[str]:
    """Class 0 is the blank between characters, and the last is a space."""
    listed = recogniser.metadata.get("character")
    if listed is None:
        lists = sorted(folder.glob("*.txt"))
        if not lists:
            raise FileNotFoundError(f"{folder} has no .txt file of characters")
        listed = lists[0].read_text("utf-8-sig")
    return ["", *listed.splitlines(), " "]


def run(predictor: lite.Predictor, pixels: Pixels) -> NDArray[Any]:
    x = pixels.transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
    return predictor.run({predictor.input_names[0]: x})[predictor.output_names[0]][0]


def find_lines(detector: lite.Predictor, pixels: Pixels) -> Iterator[NDArray[Any]]:
    """The corners of each line, clockwise from its top left."""
    size = np.array(pixels.shape[1::-1])
    scaled = size * np.clip(size.max(), *DETECTOR_SIDES) / size.max()
    scaled = np.ceil(scaled / DETECTOR_STEP).astype(int) * DETECTOR_STEP
    heat = run(detector, cv2.resize(pixels, tuple(scaled)))[0]
    count, blobs = cv2.connectedComponents((heat > IS_TEXT).astype(np.uint8))
    for blob in (blobs == number for number in range(1, count)):
        middle, (width, height), angle = cv2.minAreaRect(cv2.findNonZero(blob.view(np.uint8)))
        if min(width, height) < 3 or heat[blob].mean() < IS_LINE:
            continue
        # The detector marks only the core of a line.
        grown = MARGIN * width * height / (width + height)
        corners = cv2.boxPoints((middle, (width + grown, height + grown), angle)) * size / scaled
        by_x = corners[corners[:, 0].argsort()]
        left, right = (pair[pair[:, 1].argsort()] for pair in (by_x[:2], by_x[2:]))
        yield np.array([left[0], right[0], right[1], left[1]], np.float32)


def straightened(pixels: Pixels, corners: NDArray[Any]) -> Pixels:
    width, height = (np.linalg.norm(corners[end] - corners[0]) for end in (1, 3))
    size = np.array([max(round(LINE_HEIGHT * width / height), LINE_HEIGHT // 4), LINE_HEIGHT])
    upright = (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size).astype(np.float32)
    mapping = cv2.getPerspectiveTransform(corners, upright)
    return cv2.warpPerspective(pixels, mapping, tuple(size), borderMode=cv2.BORDER_REPLICATE)


def read_line(recogniser: lite.Predictor, alphabet: list[str], line: Pixels) -> str:
    scores = run(recogniser, line)
    if scores.shape[1] not in (len(alphabet), len(alphabet) - 1):
        raise ValueError(f"the recogniser has {scores.shape[1]} classes, not {len(alphabet)}")
    return "".join(alphabet[best] for best, _ in itertools.groupby(scores.argmax(1))).strip()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Reads the text in pictures.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("pictures", type=Path, nargs="+")
    args = parser.parse_args(argv)
    try:
        detector, recogniser = (open_model(args.folder, role) for role in ("det", "rec"))
        alphabet = alphabet_of(recogniser, args.folder)
        for picture in args.pictures:
            upright = ImageOps.exif_transpose(Image.open(picture)).convert("RGB")
            pixels = cv2.cvtColor(np.asarray(upright), cv2.COLOR_RGB2BGR)
            for corners in sorted(find_lines(detector, pixels), key=lambda line: line[:, 1].mean()):
                print(read_line(recogniser, alphabet, straightened(pixels, corners)))
    except (lite.LiteError, OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()

"""Narrow weights and integer arithmetic: for models that come quantized, and for `--quantize`."""

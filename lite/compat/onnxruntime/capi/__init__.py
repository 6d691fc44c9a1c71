"""The inner modules of onnxruntime that packages import. Each only gives other names to things."""

"""Where onnxruntime defines its Python classes."""

from lite.compat.onnxruntime import InferenceSession, IOBinding, OrtDevice, OrtValue

Session = InferenceSession
__all__ = ["IOBinding", "InferenceSession", "OrtDevice", "OrtValue", "Session"]

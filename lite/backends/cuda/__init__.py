"""The `cuda` backend: an NVIDIA GPU, driven through pycuda. Importing it needs neither."""

from lite.backends.cuda.backend import CudaBackend
from lite.backends.cuda.context import CudaContext
from lite.backends.cuda.streams import Event, Stream

__all__ = ["CudaBackend", "CudaContext", "Event", "Stream"]

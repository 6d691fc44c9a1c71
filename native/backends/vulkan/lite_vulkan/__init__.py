"""Registers the target `vulkan`. Lite imports this through the package's entry point."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from lite.kernels import register_library

LIBRARY = Path(__file__).with_name("liblite_vulkan.so")

register_library("vulkan", LIBRARY, os.environ.get("LITE_VULKAN_CACHE", user_cache_path("lite")))

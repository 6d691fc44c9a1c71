"""What a child process finds under this name, once its parent has called `install`."""

import importlib.util
import os
import sys
import warnings

del sys.modules[__name__]
if importlib.util.find_spec("lite"):
    importlib.import_module("lite.compat.litert").install()
else:
    warnings.warn(f"this Python has no Lite, so unlike its parent it uses {__name__}", stacklevel=2)
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    importlib.import_module(__name__)

"""Paddle-Lite's Python API on top of Lite: import this in place of `paddlelite.lite`."""

from lite.compat.paddlelite.configs import (
    CLPrecisionType,
    CLTuneMode,
    CxxConfig,
    MobileConfig,
    PowerMode,
)
from lite.compat.paddlelite.opt import Opt
from lite.compat.paddlelite.places import DataLayoutType, Place, PrecisionType, TargetType
from lite.compat.paddlelite.predictors import CxxPredictor, LightPredictor, create_paddle_predictor
from lite.compat.paddlelite.tensor import Tensor

__all__ = [
    "CLPrecisionType",
    "CLTuneMode",
    "CxxConfig",
    "CxxPredictor",
    "DataLayoutType",
    "LightPredictor",
    "MobileConfig",
    "Opt",
    "Place",
    "PowerMode",
    "PrecisionType",
    "TargetType",
    "Tensor",
    "create_paddle_predictor",
]

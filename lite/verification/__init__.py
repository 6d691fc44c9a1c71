"""Compares a converted model with its source, and finds the cause of a mismatch."""

from lite.verification.differences import Difference
from lite.verification.verifier import Cause, Verifier

__all__ = ["Cause", "Difference", "Verifier"]

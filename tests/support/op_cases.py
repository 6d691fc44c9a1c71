"""The seeded cases of each core op, which `lite conform` runs too."""

from lite.verification.conformance.op_cases import *  # noqa: F403

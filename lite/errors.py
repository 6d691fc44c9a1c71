"""The errors that Lite raises."""


class LiteError(Exception):
    """Base of every error that Lite raises."""


class ShapeError(LiteError):
    """An op's operands can never fit it."""


class UnsupportedError(LiteError):
    """A valid model uses something that Lite does not implement."""


class TargetUnavailableError(LiteError):
    """A target lacks its library, driver or device on this machine."""

class Error(Exception):
    """The base of wavegen's own exceptions."""


class ConfigError(Error, ValueError):
    """A config or an argument is wrong."""


class DatasetError(Error, OSError):
    """A dataset is missing, unfinished or damaged."""


class StreamError(Error, RuntimeError):
    """Memory, a device or a sample fell short."""


class GenError(Error, RuntimeError):
    """gen failed or was stopped, as with a full disk."""


class TuneError(ConfigError, GenError):
    """No affordable plan reaches the label error that was asked for."""

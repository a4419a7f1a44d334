"""The exceptions and the warning that pdclust raises."""

from __future__ import annotations

import os
import sys
import warnings


class PdclustError(ValueError):
    """The base of every error that pdclust raises on purpose."""


class InputError(PdclustError):
    """The data cannot be analysed as they stand."""


class OptionError(PdclustError):
    """An option is mistyped, out of range or at odds with another."""


class UnavailableError(PdclustError):
    """This result has no such table, or this input cannot do such work."""


class TooLargeError(PdclustError, MemoryError):
    """The work would not fit in the memory that the process may use."""


class ModelFileError(PdclustError):
    """A saved model is damaged or comes from a newer release."""


class CaseError(PdclustError):
    """A reference case is malformed."""


class RError(PdclustError):
    """R is missing, failed, or has no equivalent of the analysis."""


class PdclustWarning(UserWarning):
    """The analysis ran, but something about it needs a look."""


def warn(message: str) -> None:
    """Warn, pointing at the first caller outside this package."""
    package = os.path.dirname(__file__)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PdclustWarning, stacklevel=level)

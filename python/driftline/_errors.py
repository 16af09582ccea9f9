"""Exceptions and warnings."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._batch import BatchReport


class Error(Exception):
    """A job failed. The message names the file, the place and the cause."""


class SettingsError(Error, ValueError):
    """The detector, a setting, the mapping or an argument is wrong."""


class DataError(Error, ValueError):
    """A file or table cannot be read or written, or holds bad data."""


class DeviceError(Error, RuntimeError):
    """No device could be opened, or the one in use failed."""


class BatchError(Error):
    """Some frames of a batch failed. The others are done."""

    report: BatchReport


class ReconstructionWarning(UserWarning):
    """What you should know before you trust a result."""

"""Clusters, tracks and vertices from a particle detector's signals, on a CPU or a GPU."""

# The command starts here too, so pyarrow, uproot and Dask are imported only where they are used.
from ._batch import BatchReport, batch
from ._engine import Engine, compress, reconstruct
from ._errors import BatchError, DataError, DeviceError, Error, ReconstructionWarning, SettingsError
from ._files import decompress, detector, devices, settings, simulate
from ._native import __version__
from ._report import Report, evaluate, report
from ._results import Folder, Result

__all__ = [
    "BatchError",
    "BatchReport",
    "DataError",
    "DeviceError",
    "Engine",
    "Error",
    "Folder",
    "ReconstructionWarning",
    "Report",
    "Result",
    "SettingsError",
    "__version__",
    "batch",
    "compress",
    "decompress",
    "detector",
    "devices",
    "evaluate",
    "reconstruct",
    "report",
    "settings",
    "simulate",
]

"""Scores against the truth, and pictures."""

from __future__ import annotations

import functools
import html
import json
import warnings
from typing import Any

from . import _native, _request, _tables
from ._errors import ReconstructionWarning
from ._request import Document, PathLike
from ._results import Result
from ._tables import Frame


class Report:
    """The plots and event display of one result. It shows itself in a notebook."""

    def __init__(self, native: _native.Report) -> None:
        self._native = native

    @property
    def html(self) -> str:
        """One page that needs no other file and no network."""
        return self._native.html()

    @functools.cached_property
    def figures(self) -> dict[str, Any]:
        """The numbers behind the plots."""
        return dict(json.loads(self._native.json()))

    def write(self, file: PathLike) -> None:
        """Writes the page, or the figures if the name ends in `.json`."""
        self._native.write(file)

    def _repr_html_(self) -> str:
        # In a frame of its own, the page shares no style or name with the notebook.
        style = "width: 100%; height: 900px; border: 0"
        return f'<iframe title="Driftline report" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def evaluate(result: Frame, truth: Frame, *, mapping: Document | None = None, **cuts: float) -> dict[str, Any]:
    """Scores any program's tracks: efficiency, fakes, clones, resolution, and why particles were lost.

    Args:
        result: A `Result`, a path or a dict of tables, with `tpc_track_clusters` or `its_track_hits`.
        truth: The frame, with each hit's particle.
        mapping: For the frame, as for `reconstruct`.
        cuts: What is findable and pure: `min_pt`, `max_eta`, `tpc_rows`, `tpc_purity`, `its_layers`, `its_purity`.
    """
    request = _request.encode(_request.job(None, mapping=mapping))
    scores = dict(json.loads(_native.evaluate(_found(result), _tables.offer(truth), request, _request.encode(cuts))))
    _warn(scores)
    return scores


def report(
    result: Frame,
    truth: Frame | None = None,
    *,
    frame: Frame | None = None,
    detector: Document | None = None,
    mapping: Document | None = None,
    **cuts: float,
) -> Report:
    """Draws a result, and with `truth` its scores.

    Args:
        frame: The hits, if neither the result nor the truth has them.
        detector: The one to draw. Default: the result's, or else the frame's.

    The other arguments are those of `evaluate`.
    """
    request = _request.encode(_request.job(detector, mapping=mapping))
    truth_tables, frame_tables = (None if it is None else _tables.offer(it) for it in (truth, frame))
    made = Report(_native.Report(_found(result), truth_tables, frame_tables, request, _request.encode(cuts)))
    _warn(made.figures)
    _warn(made.figures["scores"] or {})
    return made


def _found(result: Frame) -> Any:
    return result._native if isinstance(result, Result) else _tables.offer(result)


def _warn(figures: dict[str, Any]) -> None:
    for note in figures.get("notes", []):
        warnings.warn(note, ReconstructionWarning, stacklevel=3)

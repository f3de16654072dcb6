"""The axes to draw on: the caller's, or those of a new figure that a notebook can show."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ratings._errors import invalid_option
from ratings._plots.style import add_grid

_WIDTH, _MOST_INCHES = 7.5, 40


class NotebookAxes(Axes):
    """Axes that a notebook shows as their figure, with no help from pyplot."""

    def _repr_png_(self) -> bytes:
        assert isinstance(self.figure, Figure)
        self.figure.savefig(data := io.BytesIO(), format="png", dpi=110)
        return data.getvalue()


def axes_for(ax: Axes | None, inches: float) -> Axes:
    """``ax``, or else the axes of a new figure of that height, with a light grid."""
    if ax is None:
        figure = Figure((_WIDTH, min(inches, _MOST_INCHES)), layout="constrained")
        ax = figure.add_subplot(axes_class=NotebookAxes)
    elif not isinstance(ax, Axes):
        raise invalid_option(
            "ax", type(ax).__name__, f"ax must be one matplotlib Axes, not {type(ax).__name__}."
        )
    add_grid(ax)
    return ax

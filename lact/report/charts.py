"""Charts as SVG."""

import io
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator

from lact.report.parts import Chart
from lact.report.text import printable

# Users' names are no formulas, and the same chart is the same text.
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "lact",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_FEW_POINTS = 12
_LONG_LABEL = 1e5


def svg_of(chart: Chart) -> bytes:
    with rc_context(_STYLE):
        axes = (figure := Figure((4.4, 3), layout="constrained")).subplots()
        for name, (xs, ys) in chart.series.items():
            if chart.style == "points":
                axes.plot(xs, ys, ".", markersize=3, alpha=0.5, label=printable(name))
            elif chart.style == "steps":
                axes.plot(xs, ys, drawstyle="steps-mid", label=printable(name))
            else:
                axes.plot(
                    xs, ys, marker="o" if len(xs) <= _FEW_POINTS else "", markersize=4, label=printable(name)
                )
        for letter, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
            if letter in chart.logarithmic:
                axes.set(**{f"{letter}scale": "log"})
                low, high = axis.get_view_interval()
                axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=5))
                axis.set_major_formatter(EngFormatter(sep="") if high > _LONG_LABEL else "{x:,.10g}")
                axis.set_minor_formatter("")
        if chart.diagonal:
            ends = min(*axes.get_xlim(), *axes.get_ylim()), max(*axes.get_xlim(), *axes.get_ylim())
            axes.plot(ends, ends, color="grey", linewidth=0.6)
        for mark in chart.marks:
            axes.axvline(mark, color="grey", linewidth=0.6, linestyle="--")
        axes.set(xlabel=chart.axes[0], ylabel=chart.axes[1])
        if len(chart.series) > 1:
            axes.legend(frameon=False)
        figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()

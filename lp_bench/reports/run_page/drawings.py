"""The drawings of a run's page, in CSS and SVG, since matplotlib takes longer to load than a small job."""

import math
from collections.abc import Sequence

from lp_bench.markup import element
from lp_bench.metrics.calibration import Bin

# The plot's square, within a drawing of _SIZE by _SIZE.
_SIZE = 290
_LEFT = 52
_TOP = 10
_SIDE = 224
_BOTTOM = _TOP + _SIDE
_RIGHT = _LEFT + _SIDE
_MOST_DECADES = 5


def percent_bars(shares: dict[str, float]) -> str:
    """A bar from 0 for each name. The longest fills the width, and the first has the strong colour."""
    longest = max(shares.values()) or 1
    rows = []
    for name, share in shares.items():
        bar = f'<td><div class="bar" style="width: {100 * share / longest:.1f}%"></div></td>'
        rows.append(f"<tr>{element('th', name)}<td>{100 * share:.2f}</td>{bar}</tr>")
    return f'<table class="bars">{"".join(rows)}</table>'


def reliability_plot(bins: Sequence[Bin]) -> str:
    """Observed against promised shares on logarithmic axes that end at 100%.

    A share that is below the axes, as 0 always is, lies on their edge as a hollow point.
    """
    shares = [share for group in bins for share in (group.promised, group.observed) if share > 0]
    decades = math.ceil(-math.log10(min(shares, default=1)))
    decades = min(max(decades, 1), _MOST_DECADES)
    lowest = 10.0**-decades

    def distance(share: float) -> float:
        """From the axes' origin."""
        return _SIDE * math.log10(max(share, lowest) / lowest) / decades

    marks = []
    for decade in range(decades + 1):
        share = 10.0**-decade
        marks += _grid_lines(distance(share), f"{100 * share:g}")
    marks.append(f'<path class="ideal" d="M{_LEFT} {_BOTTOM}L{_RIGHT} {_TOP}"/>')
    for group in bins:
        x = _LEFT + distance(group.promised)
        y = _BOTTOM - distance(group.observed)
        style = "hollow" if min(group.promised, group.observed) < lowest else "solid"
        marks.append(f'<circle class="{style}" cx="{x:.1f}" cy="{y:.1f}" r="4"/>')
    marks.append(f'<text x="{_LEFT + _SIDE / 2}" y="{_BOTTOM + 36}">promised, %</text>')
    marks.append(
        f'<text transform="translate(12 {_TOP + _SIDE / 2}) rotate(-90)">observed, %</text>'
    )
    label = 'role="img" aria-label="Reliability plot"'
    return f'<svg {label} viewBox="0 0 {_SIZE} {_SIZE}">{"".join(marks)}</svg>'


def _grid_lines(distance: float, label: str) -> list[str]:
    """The upright and the level line at one distance from the origin, with their labels."""
    x = _LEFT + distance
    y = _BOTTOM - distance
    return [
        f'<path class="grid" d="M{x:.1f} {_TOP}V{_BOTTOM}M{_LEFT} {y:.1f}H{_RIGHT}"/>',
        f'<text x="{x:.1f}" y="{_BOTTOM + 17}">{label}</text>',
        f'<text class="left" x="{_LEFT - 7}" y="{y + 4:.1f}">{label}</text>',
    ]

"""The drawings of a run's page, in CSS and SVG, since matplotlib takes longer to load than a small job."""

from lp_bench.markup import element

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

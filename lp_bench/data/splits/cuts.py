"""Where a log is cut into the periods of training, validation and testing."""

from bisect import bisect_left
from datetime import UTC, datetime
from typing import NamedTuple

from torch import Tensor

from lp_bench.data.splits.roles import share_of
from lp_bench.errors import LPBenchError, require

Time = int | float
_LEAST_PART = 0.5  # Of the rows that were asked for, a period must get at least this much.
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples spread evenly over [0, 1), however many we take.


class Cuts(NamedTuple):
    """The first time of validation, the first time of testing, and the last time of testing."""

    valid_from: Time
    test_from: Time
    test_until: Time


def cuts_by_shares(times: Tensor, valid: float, test: float) -> Cuts:
    """Cut [R] ascending times so that the last periods hold the shares `valid` and `test`.

    Equal times stay on one side of a cut, so each cut is the one nearest to the share asked for.
    """
    distinct, sizes = times.unique_consecutive(return_counts=True)
    require(
        len(distinct) >= 3,
        f"split=temporal needs three distinct times and the edges have {len(distinct)}: "
        "use finer times, or split=random.",
    )
    total = len(times)
    rows_before = sizes.cumsum(0) - sizes
    test_cut = _nearest(rows_before, total - share_of(total, test), 2, len(distinct) - 1)
    valid_cut = _nearest(rows_before, total - share_of(total, test + valid), 1, test_cut - 1)
    train_rows = int(rows_before[valid_cut])
    test_rows = total - int(rows_before[test_cut])
    valid_rows = total - train_rows - test_rows
    periods = [(train_rows, 1 - valid - test), (valid_rows, valid), (test_rows, test)]
    require(
        all(rows >= _LEAST_PART * share_of(total, share) for rows, share in periods),
        f"Too many rows have equal times to hold out {valid:.0%} and {test:.0%} of them: "
        f"{int(sizes.max()):,} of the {total:,} rows share one time. The nearest cuts leave "
        f"{train_rows:,} rows for training, {valid_rows:,} for validation and {test_rows:,} for "
        "testing. Use finer times, set split.valid and split.test to shares that the times allow, "
        "or use split=random.",
    )
    return Cuts(distinct[valid_cut].item(), distinct[test_cut].item(), distinct[-1].item())


def _nearest(rows_before: Tensor, wanted: int, first: int, last: int) -> int:
    """Of the distinct times from `first` to `last`, the one with about `wanted` rows before it."""
    return int((rows_before - wanted).abs().argmin().clamp(first, last))


def shifted_cuts(times: Tensor, valid: float, test: float, shift: float, seed: int) -> Cuts:
    """`cuts_by_shares` without the log's last rows: none for seed 0, else up to the share `shift`.

    If the times are too coarse to cut the shorter log, the cuts stay those of seed 0.
    """
    unmoved = cuts_by_shares(times, valid, test)
    left_out = share_of(len(times), shift * (seed * _GOLDEN_RATIO % 1))
    if not left_out:
        return unmoved
    last_time = times[-left_out - 1]
    try:
        return cuts_by_shares(times[times <= last_time], valid, test)
    except LPBenchError:
        return unmoved


def stated_cuts(
    times: Tensor, valid_from: Time | str | None, test_from: Time | str, valid_share: float
) -> Cuts:
    """Cut at the user's times. By default, `valid_share` of the rows before testing validate."""
    test_start = _first_time_from("split.test_from", test_from, times)
    distinct, sizes = times[times < test_start].unique_consecutive(return_counts=True)
    require(
        len(distinct) >= 2,
        f"Training and validation need two distinct times before split.test_from={test_from}: "
        "choose a later one.",
    )
    if valid_from is None:
        total = int(sizes.sum())
        wanted = total - share_of(total, valid_share)
        cut = _nearest(sizes.cumsum(0) - sizes, wanted, 1, len(distinct) - 1)
        valid_start = distinct[cut].item()
    else:
        valid_start = _first_time_from("split.valid_from", valid_from, times)
        require(
            valid_start < test_start,
            "No row lies between split.valid_from and split.test_from: start validation earlier.",
        )
    return Cuts(valid_start, test_start, times[-1].item())


def _first_time_from(setting: str, stated: Time | str, times: Tensor) -> Time:
    """The first of [R] ascending times that is no earlier than a number or a date."""
    moment = _seconds(setting, stated) if isinstance(stated, str) else stated
    first = times[0].item()
    last = times[-1].item()
    require(
        first < moment <= last,
        f"{setting}={stated} is not within the log, whose times run from {first} to {last}: "
        "choose one between them. A date stands for its seconds since 1970.",
    )
    # Python compares whole numbers with floats exactly, where torch would round nanoseconds.
    row = bisect_left(range(len(times)), moment, key=lambda row: times[row].item())
    return times[row].item()


def _seconds(setting: str, date: str) -> float:
    try:
        moment = datetime.fromisoformat(date)
    except ValueError:
        raise LPBenchError(
            f"{setting}={date} is no time: give a number, or a date such as 2024-03-31."
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

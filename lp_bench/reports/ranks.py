"""The order of the models within each dataset's column, and across the columns."""

import statistics

from lp_bench.reports.significance import SHOWN_DECIMALS

#: The mean test scores of one dataset, by model.
Column = dict[str, float]


def runners_up(column: Column) -> set[str]:
    """The models that exactly one other model beats. There are none if several lead together."""
    shown = _as_shown(column)
    return {model for model, mean in shown.items() if _count_above(shown, mean) == 1}


def column_ranks(column: Column) -> dict[str, float]:
    """1 for the highest mean. Models that tie share the mean of their ranks."""
    shown = _as_shown(column)
    ranks = {}
    for model, mean in shown.items():
        tied = list(shown.values()).count(mean)
        ranks[model] = _count_above(shown, mean) + (1 + tied) / 2
    return ranks


def _as_shown(column: Column) -> Column:
    """Means that look alike in a table tie."""
    return {model: round(mean, SHOWN_DECIMALS) for model, mean in column.items()}


def _count_above(column: Column, mean: float) -> int:
    return len([other for other in column.values() if other > mean])


def average_ranks(columns: list[Column]) -> dict[str, float]:
    """Each model's mean rank over the datasets, as in the Friedman test.

    Ranks among different rivals are not comparable. So only the models that have a score in every
    column are ranked, after columns with a single model are set aside. It takes two columns, and
    two models that are at least half of all: first place among a few would pass for first of all.
    """
    contested = [column for column in columns if len(column) > 1]
    if len(contested) < 2:
        return {}
    models = [model for model in contested[0] if all(model in column for column in contested)]
    everyone = {model for column in contested for model in column}
    if len(models) < max(2, len(everyone) / 2):
        return {}

    rankings = []
    for column in contested:
        means = {model: column[model] for model in models}
        rankings.append(column_ranks(means))
    return {model: statistics.fmean(ranks[model] for ranks in rankings) for model in models}

"""Signs that a result should not be trusted, each with its likely cause."""

import math
from typing import Any

from torch import Tensor

from lp_bench.graph import Stage
from lp_bench.metrics import Ranks

_CLEAR_DEVIATIONS = 3
_CLEAR_GAP = 0.02
_CHANCE_AUC = 0.5
_LOW_AUC = 0.6
_LEAST_KEPT_GAIN = 0.8  # Of a teacher's AUC above chance, which a useful student keeps.


def doubts_about(stage: Stage, scores: Tensor) -> list[str]:
    """A sentence if the headline's scores all tie, or are clearly below chance."""
    positives, negatives = stage.separate(scores)
    if not positives.numel() or not negatives.numel():
        return []
    lowest = min(positives.min(), negatives.min())
    highest = max(positives.max(), negatives.max())
    if lowest == highest:
        usual = "The edges or features that the model reads do not tell these pairs apart"
        return [f"All test scores are equal, so nothing is ranked. {_likely_cause(stage, usual)}."]
    auc = Ranks(positives, negatives).auc()
    margin = _CLEAR_DEVIATIONS * _chance_deviation(positives.numel(), negatives.numel())
    if auc < _CHANCE_AUC - max(margin, _CLEAR_GAP):
        usual = "The test links may follow another pattern than the model assumes or has learned"
        return [f"The test AUC is clearly below chance. {_likely_cause(stage, usual)}."]
    return []


def _chance_deviation(positives: int, negatives: int) -> float:
    """The standard deviation of the AUC of random scores (Mann and Whitney)."""
    return math.sqrt((positives + negatives + 1) / (12 * positives * negatives))


def _likely_cause(stage: Stage, usual: str) -> str:
    headline, _ = stage.groups[""]
    degrees = stage.graph.degrees[stage.positives[:, headline]]
    unseen_share = float((degrees == 0).any(0).float().mean())
    if unseen_share > 0.5:
        return (
            "Most test links have an end without any edge in the message graph, "
            "so only a model that reads node features can find them"
        )
    if stage.negatives.dim() == 3:
        return "This protocol's negatives are chosen to look like links to the usual heuristics"
    return f"{usual}: try model=fusion"


def lost_to_baselines(content: dict[str, Any]) -> list[str]:
    """A sentence for each model in `beside` that is ahead on the first test metric of a result."""
    own = content["summary"]["test"]
    metric = next((name for name in content["config"]["metrics"] if name in own), None)
    sentences = []
    for name in content["config"]["beside"]:
        other = content["beside"].get(name, {}).get("summary", {}).get("test", {})
        if metric in other and other[metric]["mean"] >= own[metric]["mean"]:
            sentences.append(
                f"{content['model']} does not beat {name} on test {metric}: "
                f"{100 * own[metric]['mean']:.2f} against {100 * other[metric]['mean']:.2f}."
            )
    return sentences


def far_below_teacher(content: dict[str, Any]) -> list[str]:
    """A sentence if a result's student is near chance, or has lost much of its teacher's lead."""
    name = content["teacher"]
    own = content["summary"]["test"].get("auc")
    if name is None or own is None:
        return []
    student = own["mean"]
    teacher = content["beside"][name]["summary"]["test"]["auc"]["mean"]
    enough = _CHANCE_AUC + _LEAST_KEPT_GAIN * (teacher - _CHANCE_AUC)
    if student >= max(enough, _LOW_AUC):
        return []
    return [
        f"The features carry little or no signal about the links: {content['model']}, which reads "
        f"nothing else, has a test AUC of {100 * student:.2f}, and its teacher {100 * teacher:.2f}. "
        "Add better features, or use a model that reads the edges, such as ranker."
    ]

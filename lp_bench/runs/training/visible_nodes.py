"""The nodes that a model is shown. A stage may hold nodes that the model has no need to see.

In a log, the nodes that are still to come are left out. Their number would change every random
draw, and so later rows would reach into earlier results. Most idle nodes are left out for speed.
"""

from lp_bench.graph import Graph, Stage
from lp_bench.models import LinkPredictor
from lp_bench.sampling.isolated import stage_without_idle_nodes


def for_training(model: LinkPredictor, valid: Stage) -> Stage:
    """The validation stage to select on. Its graph is the one to train on."""
    present = valid.graph.present
    if valid.graph.history is not None and present is not None and model.allows_renumbering:
        positives, negatives = valid.groups[""]  # The headline joins present nodes only.
        headline = Stage(valid.graph, valid.positives[:, positives], valid.negatives[:, negatives])
        valid = headline.on_nodes(present)
    return stage_without_idle_nodes(valid) if model.is_local else valid


def for_scoring(model: LinkPredictor, stage: Stage) -> Stage:
    """The same pairs in the same order."""
    if model.allows_renumbering:
        stage = stage.so_far()
    return stage_without_idle_nodes(stage) if model.is_local else stage


def for_lists(model: LinkPredictor, stage: Stage, known: Graph) -> tuple[Stage, Graph]:
    """The stage and the links that are known at it, with every node that a list may offer."""
    if stage.nodes_so_far is None or not model.allows_renumbering:
        return stage, known
    return stage.so_far(), known.subgraph(stage.nodes_so_far)

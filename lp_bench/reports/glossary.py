"""A sentence on each protocol, metric and group of pairs, for readers who did not run the jobs."""

_PROTOCOLS = {
    "random": "Links are held out at random, and must outrank random unlinked pairs.",
    "temporal": "Models learn from the earlier links and must find the later ones.",
    "connected": "Links of the largest component are held out at random, but never those of a "
    "spanning tree, and must outrank random unlinked pairs (DirLinkBench).",
    "given": "The training, validation and test links come from the user's own files.",
    "ogb": "The links and negatives are those of the Open Graph Benchmark's official split.",
    "heart": "Each held-out link must outrank hard negatives that share a node with it (HeaRT).",
    "walkpool": "The links and negatives are those of WalkPool's ten fixed splits, one for each seed.",
    "production": "Some nodes are new: they arrive after training, with some of their links.",
    "cold_start": "Some nodes are new: they arrive after training, without any links. The "
    "headline covers the pairs with a new node.",
}

_PROTOCOL_SETTINGS = {
    "valid": "the share of links held out for validation",
    "test": "the share held out for testing",
    "new": "the share of nodes that are new",
    "valid_edges_at_test": "whether the model may read the validation links when it is tested",
    "negatives": "how the unlinked pairs are chosen, or how many each link gets",
    "shift": "the largest share of rows that a seed other than 0 leaves out at the end of the "
    "log, so that its cut moves",
    "repeats": "whether a pair that was linked before counts when it links again",
    "test_from": "the time at which the test period starts",
    "valid_from": "the time at which the validation period starts",
    "targets": "the most held-out links of a stage that are scored",
    "zeros": "how nodes without any similarity rank when hard negatives are chosen",
}

_METRICS = {
    "auc": "the chance that a held-out link outranks an unlinked pair; 50 is guessing",
    "ap": "average precision, the mean share of links among the pairs that rank at or above a link",
    "mrr": "the mean of 1 / rank of a held-out link among its negatives",
    "hits": "the share of held-out links that fewer than {k} negatives outrank",
    "recall": "the share of a node's held-out links that are in its list of {k}, averaged over nodes",
    "precision": "the share of a node's list of {k} that is held-out links, averaged over nodes",
    "ndcg": "the held-out links in a node's list of {k}, with early places worth more, as a share "
    "of the best possible list and averaged over nodes",
    "top": "the share of held-out links among the graph's best {k} pairs",
    "direction": "the share of held-out one-way links that score above their reverse, where a tie "
    "counts half; 50 is what a model gets that cannot tell the two ways apart",
}

_ACRONYMS = ("auc", "ap", "mrr", "ndcg")

#: The groups of pairs, in the order in which their tables are shown.
GROUPS = {
    "new_pairs": "pairs of known nodes that were not linked before",
    "repeated": "pairs that were linked before, whose negatives are earlier links that did not recur",
    "old_old": "pairs of two nodes that training knew",
    "old_new": "pairs of a known and a new node",
    "new_new": "pairs of two new nodes",
}

#: Metrics of ranked lists, in the order in which their tables are shown.
LIST_METRICS = ("recall", "ndcg", "precision", "top")

#: What a run's page says about its own terms.
TERMS = {
    "task": "A graph consists of nodes, such as people or products, and the links between them. "
    "Some known links were held out, which means hidden from the model. This page shows how well "
    "the model finds them again.",
    "stages": "Training stops and settings are chosen on validation. The test is used only for "
    "the scores on this page. A negative is an unlinked pair that a held-out link should outrank.",
    "one_seed": "They come from one seed, which is one draw of the split and of training, so a "
    "small difference may be chance.",
    "seeds": "Each is the mean ± the deviation over {seeds} seeds, which are repeats of the split "
    "and of training.",
    "baselines": "The other columns are baselines: models that were tested on the same links, to "
    "show what this one adds.",
    "no_baselines": "This run has no baseline to compare with: beside=[ra,popularity] adds two.",
    "degree": "A node's degree is the number of its neighbours that the model could see. Each row "
    "holds the test links, of all seeds together, whose less connected end has that degree. The "
    "score is the AUC: the chance, in percent, that such a link outranks one of all the negatives. "
    "50 is guessing, and a row with few links is mostly noise.",
    "new_nodes": "A new node is one that the model did not see in training.",
    "no_new_nodes": "This test has no links of nodes that arrive after training. "
    "split=production and split=cold_start measure those.",
    "reliability": "Scores become probabilities through a curve that was fitted on validation. "
    "Here the pairs that were offered in the test are grouped by what that curve promised, and "
    "each point shows how many of a group were in fact held-out links. On the dashed line the "
    "promise was kept, and above it the model was too modest. A hollow point lies below the "
    "axes' range, as a group without any link does.",
    "no_probabilities": "This run has no probabilities to check. They are fitted on ranked lists, "
    "so they need a list metric, as in metrics=[recall@20,auc].",
    "samples": "These are the best new links that the saved model suggests, given all known links, "
    "for three nodes with few, middling and many links. They were not picked for their quality.",
    "no_samples": "Lists would have made this job noticeably longer. To see some, run: "
    "python -m lp_bench predict run=FOLDER nodes=[NAME] explain=true",
}

#: The models that a job has by default, as its own or as baselines.
MODELS = {
    "ranker": "Learns how to weigh many kinds of evidence, such as shared neighbours and features.",
    "sgcn": "Averages each node's features over its neighbourhood, and learns to compare the results.",
    "popularity": "Suggests the nodes with the most links to everyone.",
    "recent": "Suggests the nodes that were most active lately to everyone.",
    "last_contact": "Suggests a node's latest partners again.",
    "ra": "Resource allocation. It counts shared neighbours, and busy ones count less.",
    "heuristic": "The fixed rule about shared neighbours that did best on validation.",
}

#: What a sample list says of each suggestion.
LIST_COLUMNS = {
    "score": "The model's own figure, which only puts the suggestions in order.",
    "probability": "The chance that the suggestion is a real link, if the data lacks a tenth of "
    "all links. Under a split by time, the chance that it forms in the next period.",
    "via": "The node's own neighbours through which the link is suggested.",
    "why": "The kinds of evidence that raised the score most, and by how much.",
}


def metric_family(metric: str) -> str:
    """`hits` for `hits@20`, and for `old_new/hits@20`."""
    name = metric.rpartition("/")[2]
    return name.partition("@")[0]


def metric_title(metric: str) -> str:
    """As a paper writes it: `AUC`, or `Hits@20` for `old_new/hits@20`."""
    name = metric.rpartition("/")[2]
    if metric_family(metric) in _ACRONYMS:
        return name.upper()
    return name.capitalize()


def explain_protocol(split: str, settings: list[str]) -> str:
    """What the split does and what its settings mean. Empty for a split that is not ours."""
    sentences = []
    if split in _PROTOCOLS:
        sentences.append(_PROTOCOLS[split])
    meanings = [f"{key} is {text}" for key, text in _PROTOCOL_SETTINGS.items() if key in settings]
    if meanings:
        sentences.append(f"In the heading, {'; '.join(meanings)}.")
    return " ".join(sentences)


def explain_metric(metric: str) -> str:
    """What a metric such as `auc` or `old_new/hits@20` measures. Empty for one that is not ours."""
    group, _, name = metric.rpartition("/")
    family, _, k = name.partition("@")
    if family not in _METRICS:
        return ""
    if group:
        return f"The same {name}, only for {GROUPS.get(group, f'the group {group}')}."
    meaning = _METRICS[family].format(k=k)
    return f"{meaning[0].upper()}{meaning[1:]}."

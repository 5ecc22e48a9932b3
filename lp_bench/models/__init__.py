"""Link predictors as LightningModules. `conf/model/` gives each its name and settings."""

from lp_bench.models.base import LinkPredictor
from lp_bench.models.embedding import EmbeddingModel
from lp_bench.models.gnn import GNN, SimplifiedGNN
from lp_bench.models.heuristics import Heuristic
from lp_bench.models.untrained import UntrainedGNN

__all__ = ["GNN", "EmbeddingModel", "Heuristic", "LinkPredictor", "SimplifiedGNN", "UntrainedGNN"]

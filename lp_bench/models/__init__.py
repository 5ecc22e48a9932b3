"""Link predictors as LightningModules. `conf/model/` gives each its name and settings."""

from lp_bench.models.base import LinkPredictor
from lp_bench.models.embedding import EmbeddingModel
from lp_bench.models.fusion import Fusion
from lp_bench.models.gnn import GNN, SimplifiedGNN
from lp_bench.models.heuristics import Heuristic
from lp_bench.models.ncn import NCN
from lp_bench.models.ranker import Ranker
from lp_bench.models.shallow import MatrixFactorization, Node2Vec
from lp_bench.models.students import LLP, MLP, LogitKD, ReprKD, Student
from lp_bench.models.untrained import UntrainedGNN

__all__ = [
    "GNN",
    "LLP",
    "MLP",
    "NCN",
    "EmbeddingModel",
    "Fusion",
    "Heuristic",
    "LinkPredictor",
    "LogitKD",
    "MatrixFactorization",
    "Node2Vec",
    "Ranker",
    "ReprKD",
    "SimplifiedGNN",
    "Student",
    "UntrainedGNN",
]

"""Link predictors as LightningModules. `conf/model/` gives each its name and settings.

Every module with a model is imported here, because a saved model opens only if its class is.
"""

from lp_bench.models.base import LinkPredictor
from lp_bench.models.buddy import Buddy
from lp_bench.models.embedding import EmbeddingModel
from lp_bench.models.filters import Cheby, Ease, RP3Beta
from lp_bench.models.fusion import Fusion
from lp_bench.models.gnn import GNN, SimplifiedGNN
from lp_bench.models.heuristics import Heuristic
from lp_bench.models.nbfnet import NBFNet
from lp_bench.models.ncn import NCN
from lp_bench.models.neognn import NeoGNN
from lp_bench.models.peg import PEG
from lp_bench.models.ranker import Ranker
from lp_bench.models.recency import LastContact, Recent
from lp_bench.models.sampled import SampledGNN, SampledSimplifiedGNN
from lp_bench.models.seal import SEAL
from lp_bench.models.shallow import MatrixFactorization, Node2Vec
from lp_bench.models.students import LLP, MLP, InnerProductStudent, LogitKD, ReprKD, Student
from lp_bench.models.tuning import BestHeuristic
from lp_bench.models.untrained import UntrainedGNN

__all__ = [
    "GNN",
    "LLP",
    "MLP",
    "NCN",
    "PEG",
    "SEAL",
    "BestHeuristic",
    "Buddy",
    "Cheby",
    "Ease",
    "EmbeddingModel",
    "Fusion",
    "Heuristic",
    "InnerProductStudent",
    "LastContact",
    "LinkPredictor",
    "LogitKD",
    "MatrixFactorization",
    "NBFNet",
    "NeoGNN",
    "Node2Vec",
    "RP3Beta",
    "Ranker",
    "Recent",
    "ReprKD",
    "SampledGNN",
    "SampledSimplifiedGNN",
    "SimplifiedGNN",
    "Student",
    "UntrainedGNN",
]

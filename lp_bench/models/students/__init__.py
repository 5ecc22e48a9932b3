"""Graph-free models, from "Linkless Link Prediction via Relational Distillation" (Guo et al.).

y is the frozen teacher's probability for a pair, and ŷ is the student's.
"""

from lp_bench.models.students.direct import LogitKD, ReprKD
from lp_bench.models.students.inner_product import InnerProductStudent
from lp_bench.models.students.llp import LLP
from lp_bench.models.students.mlp import MLP, Student

__all__ = ["LLP", "MLP", "InnerProductStudent", "LogitKD", "ReprKD", "Student"]

"""What a training step learns from: batches, and the samplers that make them."""

from lp_bench.sampling.batch import Batch, Step
from lp_bench.sampling.linked_negatives import LinkedNegatives
from lp_bench.sampling.negatives import CorruptedTargets, NegativeSampler, UniformNegatives
from lp_bench.sampling.samplers import EdgeSampler, Sampler, rank_and_workers
from lp_bench.sampling.training import Training

__all__ = [
    "Batch",
    "CorruptedTargets",
    "EdgeSampler",
    "LinkedNegatives",
    "NegativeSampler",
    "Sampler",
    "Step",
    "Training",
    "UniformNegatives",
    "rank_and_workers",
]

"""Five ways to cut a graph into mini-batches. `sampler` has what they share."""

from paddle_gnn.propagation.samplers.cluster import ClusterSampler
from paddle_gnn.propagation.samplers.fastgcn import FastGCNSampler
from paddle_gnn.propagation.samplers.neighbor import NeighborSampler
from paddle_gnn.propagation.samplers.saint import SaintSampler
from paddle_gnn.propagation.samplers.sampler import Sampler
from paddle_gnn.propagation.samplers.vrgcn import VRGCNSampler

SAMPLERS: dict[str, type[Sampler]] = {
    "neighbor": NeighborSampler,
    "fastgcn": FastGCNSampler,
    "vrgcn": VRGCNSampler,
    "cluster": ClusterSampler,
    "saint": SaintSampler,
}

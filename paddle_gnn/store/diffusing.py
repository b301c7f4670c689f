"""Propagating a store's features: the plan, its checks, and picking up where a run stopped."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime.budget import bytes_in, explaining_full_disk, require_disk
from paddle_gnn._runtime.files import atomic_path
from paddle_gnn._runtime.mapped import spill
from paddle_gnn._runtime.memory import format_size
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn._runtime.threads import serial_blas
from paddle_gnn._runtime.version import __version__
from paddle_gnn.errors import InputError, notify
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.graph import Graph
from paddle_gnn.graph.store_handle import Store
from paddle_gnn.propagation import blocks, packed
from paddle_gnn.propagation.blocks import BLOCK_FILES, Hop, Source, Term
from paddle_gnn.propagation.cluster import open_runner
from paddle_gnn.propagation.packed import panel_columns
from paddle_gnn.store.cache import claim, keep_while, keeping_blocks
from paddle_gnn.store.propagated import PropagatedRows
from paddle_gnn.store.source import StoredFeatures


@dataclass(frozen=True, eq=False)
class Diffuser:
    """Sums of hops of a store's encoded features. Use it inside `keeping_blocks`.

    ``widest`` is the most columns that a block of rows will have, here or in the caller's hands.
    With ``packs``, blocks are `packed` if there is memory for half a cache line of each node.
    """

    source: StoredFeatures
    normalize: bool
    widest: int
    progress: bool = True
    packs: bool = False

    def features(self, groups: Sequence[Sequence[float]], nodes: np.ndarray | None) -> np.ndarray:
        """[Σ_k c_k Â^k X for each c in ``groups``] for sorted ``nodes``, as an array on disk."""
        width = self.source.encoder.width
        rows = self.source.graph.num_nodes if nodes is None else len(nodes)
        size = 4 * width * len(groups) * rows
        parts = [self.blocks([c or None for c in each], width, nodes, size) for each in groups]
        return self.spill(np.hstack(each) if len(each) > 1 else each[0] for each in zip(*parts))

    def everywhere(self, groups: Sequence[Sequence[float]]) -> PropagatedRows:
        """`features` of all nodes, left in their blocks for as long as the result is in use."""
        width = self.source.encoder.width
        sums = [self._finished([c or None for c in each], width, None, 0) for each in groups]
        rows = PropagatedRows(sums, width)
        for panels in sums:
            keep_while(rows, panels[0].folder)
        return rows

    def spill(self, pieces: Iterator[np.ndarray]) -> np.ndarray:
        cache = self.source.graph.on_disk.cache()
        with explaining_full_disk(cache):
            return spill(pieces, cache)

    def blocks(
        self, terms: Sequence[Term], columns: int, nodes: np.ndarray | None, disk_after: int
    ) -> Iterator[np.ndarray]:
        """Compute Σ_k Â^k X ``terms[k]`` now; the result then yields its rows block by block.

        ``disk_after`` is the room that the caller will need for what it makes of them.
        """
        return self.assembled(self._finished(terms, columns, nodes, disk_after))

    def _finished(
        self, terms: Sequence[Term], columns: int, nodes: np.ndarray | None, disk_after: int
    ) -> list[Hop]:
        while len(terms) > 1 and terms[-1] is None:
            terms = terms[:-1]
        whole = self._plan(self.source, terms, columns, nodes)
        with explaining_full_disk(whole.folder.parent):
            if len(terms) > 1:
                return self._propagate(whole, disk_after)
            self._require_disk(whole.folder, disk_after)
            return [whole]

    def one_hop(self, source: Source, columns: int, origin: Any) -> list[Hop]:
        """The finished panels of Â H. ``origin`` tells this H of the store from any other."""
        whole = self._plan(source, [None, 1.0], columns, None, origin)
        with explaining_full_disk(whole.folder.parent):
            return self._propagate(whole, 0)

    def _plan(
        self,
        source: Source,
        terms: Sequence[Term],
        columns: int,
        nodes: np.ndarray | None,
        origin: Any = (),
    ) -> Hop:
        graph, store = self.source.graph, self.source.graph.on_disk
        store.require_memory(blocks.working_memory(), f"Reading {graph.name} in blocks")
        bounds = blocks.row_bounds(graph.adjacency.indptr, self.widest)
        wanted = None if nodes is None else nodes.searchsorted(bounds).tolist()
        encoding = (self.source.encoder.state(), self.source.weight_unit)
        identity = (store.fingerprint, encoding, self.normalize, self.packs, bounds, origin)
        # Scores are as long as the graph and belong to one set of weights, so only the latest stay.
        kind = "scores" if isinstance(terms[-1], np.ndarray) else "features"
        folder = claim(store.cache(), kind, _key(identity, terms, nodes), kind == "features")
        if nodes is not None:
            with (
                explaining_full_disk(folder.parent),
                atomic_path(folder / blocks.NODES_FILE) as scratch,
            ):
                np.save(scratch, nodes)
        return Hop(source, folder, bounds, wanted, self.normalize, terms, slice(0, columns), 0)

    def _propagate(self, whole: Hop, disk_after: int) -> list[Hop]:
        """Run every hop that is not finished, and return each panel's last."""
        store, nodes, hops = self.source.graph.on_disk, whole.bounds[-1], len(whole.terms) - 1
        store.release()
        with open_runner(store.scheduler, whole.folder, store.memory) as runner:
            most = (runner.spare - blocks.working_memory()) // (4 * nodes)
            if most < 1:
                raise InputError(
                    f"Propagating over {nodes:,} nodes needs "
                    f"{format_size(4 * nodes + blocks.working_memory() - runner.spare)} more "
                    "memory than is to be had in each process. Raise --memory, or free some."
                )
            panels = self._panels(whole, most, runner.workers)
            result = sum(each.row_bytes for each in panels) * (whole.wanted or whole.bounds)[-1]
            inputs = [nodes * each.input.row_bytes for each in panels]
            between = sum(inputs[: runner.workers]) * min(hops - 1, 2)
            if store.scheduler is None and panels[0].packs and len(panels) > 2:
                is_roomy = 2 * sum(inputs) < shutil.disk_usage(whole.folder).free
                panels = _in_turn(panels) if whole.wanted is None or is_roomy else panels
                between *= not panels[0].frees_input
            self._require_disk(whole.folder, result + max(between, disk_after))

            chains = [_unfinished(panel) for panel in panels]
            left = sum(len(missing) for chain in chains for _, missing in chain)
            if left and any(whole.folder.glob(BLOCK_FILES)):
                notify(f"going on from finished blocks; {left:,} are left")
            steps = left + sum(map(len, chains)) * len(whole.blocks)
            with progress_bar(steps, "propagating", "block", self.progress) as bar:
                chains = [chain for chain in chains if chain]
                for first in range(0, len(chains), runner.workers):
                    wave = chains[first : first + runner.workers]
                    for step in range(max(map(len, wave))):
                        jobs = [chain[step] for chain in wave if step < len(chain)]
                        runner.run(jobs, bar.update)
                        for hop, _ in jobs:
                            hop.input.discard()
        return panels

    def _panels(self, whole: Hop, most: int, workers: int) -> list[Hop]:
        """For a memory that holds ``most`` columns of float32."""
        half, may_pack = packed.PANEL // 2, self.packs and whole.used >= packed.FEWEST_COLUMNS

        def cut(width: int) -> list[Hop]:
            packs = may_pack and width >= half
            return [
                replace(whole, columns=x, packs=packs) for x in panel_columns(whole.used, width)
            ]

        for partial in whole.folder.glob(f"{blocks.PARTIAL}*"):
            partial.unlink()
        # An interrupted run's width stays as long as it fits: the free memory is never the same.
        for marker in whole.folder.glob("width-*"):
            panels = cut(int(marker.name.partition("-")[2]))
            if panels[0].input.row_bytes <= 4 * most or not any(x.missing() for x in panels):
                return panels
            for file in (*whole.folder.glob(BLOCK_FILES), marker):
                file.unlink()
        if may_pack and 2 * most >= half:
            width = packed.PANEL if 2 * most >= packed.PANEL else half
        else:
            degree = len(self.source.adjacency.indices) / whole.bounds[-1]
            width = blocks.panel_width(whole.used, most, workers, degree)
        (whole.folder / f"width-{width}").touch()
        return cut(width)

    def _require_disk(self, folder: Path, needed: int) -> None:
        require_room(self.source.graph.on_disk, needed - bytes_in(folder), "Propagating in blocks")

    def _numbers(self, hop: Hop) -> Iterator[int]:
        with progress_bar(len(hop.blocks), "collecting", "block", self.progress) as bar:
            for block in hop.blocks:
                yield block
                bar.update()

    def assembled(self, panels: list[Hop]) -> Iterator[np.ndarray]:
        return (blocks.read_panels(panels, block) for block in self._numbers(panels[0]))


def require_room(store: Store, needed: int, job: str) -> None:
    """Refuse ``job`` unless ``needed`` more bytes fit where the store's blocks go."""
    cache = store.cache()
    remedy = "Make room, or name another disk with --scratch."
    remedy += f" {cache} may be deleted." * any(cache.glob(f"*/{BLOCK_FILES}"))
    existing = next(path for path in (cache, *cache.parents) if path.exists())
    require_disk(needed, existing, job, remedy)


def _key(*settings: Any) -> str:
    def digest(array: Any) -> list[Any]:
        array = np.ascontiguousarray(array)
        return [array.dtype.str, array.shape, hashlib.sha256(array.data).hexdigest()]

    text = json.dumps([__version__, *settings], default=digest)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _in_turn(panels: list[Hop]) -> list[Hop]:
    """For one machine: the features are read once, and no more files stand than at the end."""
    columns = [each.columns for each in panels]
    return [
        replace(each, later=columns[place + 1 :], frees_input=True)
        for place, each in enumerate(panels)
    ]


def _unfinished(panel: Hop) -> list[tuple[Hop, list[int]]]:
    """The hops after the last finished one, in the order to run them, with their missing blocks."""
    chain: list[tuple[Hop, list[int]]] = []
    for level in range(len(panel.terms) - 1):
        hop = replace(panel, level=level)
        if not (missing := hop.missing()):
            break
        chain.append((hop, missing))
    return chain[::-1]


@keeping_blocks()
@serial_blas()  # the encoder's sums name the blocks, so they must not depend on BLAS's threads
def propagate_stored(
    graph: Graph, scaling: str, hops: int, nodes: np.ndarray | None, normalize: bool
) -> np.ndarray:
    """Â^K X for ``nodes``; for all nodes, as a read-only array on disk."""
    encoder = Encoder.fit(graph, scaling, derived=False)
    source = StoredFeatures(graph, encoder, encoder.reader(graph))
    diffuser = Diffuser(source, normalize, encoder.width)
    groups = [[0.0] * hops + [1.0]]
    if nodes is None:
        return diffuser.features(groups, None)
    distinct, positions = np.unique(nodes, return_inverse=True)
    return diffuser.features(groups, distinct)[positions]

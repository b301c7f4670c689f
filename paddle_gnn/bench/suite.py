"""A whole benchmark: start the sides, then compare them on each graph and model."""

import platform
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from paddle_gnn.bench.comparison import Comparison
from paddle_gnn.bench.graphs import write_workload
from paddle_gnn.bench.plan import SIDES, Plan
from paddle_gnn.bench.process import SideFailed, SideProcess
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.errors import InputError, notify
from paddle_gnn.graph import Graph

Report = dict[str, Any]


def run_suite(plan: Plan, graphs: Sequence[tuple[str, Graph | SyntheticGraph]]) -> Iterator[Report]:
    """Yield the report so far after each comparison, so that a long run can be saved as it goes."""
    report: Report = {
        "threads": plan.threads,
        "repeats": plan.repeats,
        "system": platform.platform(),
    }
    report |= {"versions": {}, "graphs": {}, "results": [], "convergence": [], "skipped": []}
    with ExitStack() as stack:
        processes = {}
        for side in plan.sides:
            process = SideProcess(side, plan.python_of(side), plan.threads)
            try:
                stack.enter_context(closing(process)).start()
            except SideFailed as error:
                notify(f"skipping {SIDES[side]}: {error}")
                report["skipped"].append({"side": side, "reason": str(error)})
            else:
                processes[side], report["versions"][side] = process, process.version
        if not processes:
            raise InputError("No side could start. Name a Python that has them in --peer-python.")

        for source, graph in graphs:
            with tempfile.TemporaryDirectory(prefix="paddle-gnn-bench-") as scratch:
                workload = write_workload(source, graph, Path(scratch), report["graphs"])
                report["graphs"][workload.name] = {"nodes": workload.nodes, "edges": workload.edges}
                for model in plan.models:
                    comparison = Comparison(plan, model, workload, processes)
                    comparison.run()
                    report["results"] += comparison.results()
                    report["convergence"] += comparison.convergence()
                    report["skipped"] += comparison.skipped()
                    yield report

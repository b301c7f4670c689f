"""The default and `auto` beside a scikit-learn and LightGBM script, each as a whole process.

    python benchmarks/tasks.py FOLDER:LABEL...

A folder has ``nodes.csv``, with ``id``, ``split`` and the label, and ``edges.csv``, with ``source``
and ``target``. Either may be gzipped. The measure is the one that the default reports.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

SIDES = ("default", "auto", "script")


def timed(*words):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout), time.perf_counter() - start


def main(tasks, sides):
    print("| task | measure | " + " | ".join(["default", *sides]) + " | the default's model |")
    for folder, label in (task.rsplit(":", 1) for task in tasks):
        train = ["-m", "paddle_gnn", "train", folder, "--label", label, "--json"]
        default, seconds = timed(*train)
        measure, results = default["verdict"]["measure"], [(default["verdict"]["value"], seconds)]
        if "auto" in sides:
            auto, seconds = timed(*train, "--model", "auto")
            results.append((auto["verdict"]["value"], seconds))
        if "script" in sides:
            results.append(
                timed(Path(__file__).with_name("tasks_script.py"), folder, label, measure)
            )
        cells = [f"{100 * value:.1f} in {seconds:.1f} s" for value, seconds in results]
        row = [Path(folder).name, measure, *cells, default["description"]["model"]]
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="+", metavar="FOLDER:LABEL")
    parser.add_argument("--sides", nargs="*", choices=SIDES[1:], default=SIDES[1:])
    main(**vars(parser.parse_args()))

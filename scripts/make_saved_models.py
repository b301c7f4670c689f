"""Write the small models that later releases must still open, with their data and answers.

    python scripts/make_saved_models.py

Run it once for each new version of the model format. Earlier versions stay as they are.
"""

from pathlib import Path

import numpy as np

import paddle_gnn as pg
from paddle_gnn.models.saving import VERSION
from paddle_gnn.report.predictions import write_predictions
from paddle_gnn.training.smoothing import Smoothing

WORDS = ",".join(f"w{n}" for n in range(60))


def write_tables(folder, nodes=45):
    rng = np.random.default_rng(0)
    rows = [
        f"n{n},{['art', 'law', '体育'][n % 3]},{'p;q' if n % 3 else 'r'},"
        f"{['train', 'train', 'val', 'test'][n % 4]},{rng.normal(40 + 9 * (n % 3), 8):.0f},"
        f"{round(rng.lognormal(8, 2)) if n % 7 else ''},{rng.choice(['Oslo', 'Rome'])},"
        f"{1960 + n if n % 5 else 0},{';'.join(rng.choice(list('abcd'), 2, replace=False))},"
        f"{','.join(map(str, rng.binomial(1, 0.03 + 0.2 * (n % 3), 60)))}\n"
        for n in range(nodes)
    ]
    edges = [f"n{n},n{(n + rng.choice([1, 3, 6, 9])) % nodes},{1 + n % 4}\n" for n in range(nodes)]
    folder.mkdir(parents=True)
    for name, header, lines in (
        ("nodes", f"id,topic,tags,split,age,income,city,year,skills,{WORDS}\n", rows),
        ("edges", "source,target,weight\n", edges),
    ):
        (folder / f"{name}.csv").write_text(header + "".join(lines), encoding="utf-8")


def main():
    folder = Path(__file__).resolve().parents[1] / "tests" / "models" / f"version-{VERSION}"
    write_tables(folder / "data")

    def load(label="topic", columns="age,income,city", **options):
        return pg.load(folder / "data", label=label, feature_columns=columns, quiet=True, **options)

    small = {"hidden": 4, "epochs": 30}
    auto = pg.Auto(trials=2).fit(load())
    # Set by hand, so that every kind of member and smoothing are in it whatever a search finds.
    members = [pg.SSGC(hops=3, scaling="tfidf"), pg.MLP(**small), pg.APPNP(**small)]
    auto.members = [member.fit(load()) for member in members]
    auto.ensemble_weights, auto.smoothing = [0.5, 0.25, 0.25], Smoothing(0.5, 0.4)
    deep = {"layers": 3, "residual": True, "self_weight": True}
    for name, model, options in (
        ("sgc", pg.SGC(), {}),
        ("gcn-directed", pg.GCN(**small, **deep), {"directed": True}),
        ("sign-multilabel", pg.SIGN(), {"label": "tags"}),
        ("sgc-no-features", pg.SGC(), {"columns": "none"}),
        ("sgc-every-kind", pg.SGC(), {"columns": f"age,city,year,skills,{WORDS}"}),
        ("auto", auto, {}),
    ):
        (model if model is auto else model.fit(load(**options))).save(folder / name)
        write_predictions(model, load(**options), folder / name / "predictions.csv", True)


if __name__ == "__main__":
    main()

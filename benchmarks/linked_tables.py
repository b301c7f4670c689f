"""A shop's linked tables: from Parquet to predictions, and its aggregates beside pandas.

    python benchmarks/linked_tables.py FOLDER [--shares 0.1 1]

A share of 1 is a million customers, 100,000 products and 20 million dated orders.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import paddle_gnn as pg
from paddle_gnn.propagation import path_sums
from paddle_gnn.propagation.paths import find_paths

DAY, WINDOWS = 86_400, (7, 30, 90)
START = np.datetime64("2023-01-01", "s")


def write_shop(folder, share):
    """Those who churn order less of late, and cheaper things. A few products are hubs."""
    rng = np.random.default_rng(0)
    customers, products, orders = (int(share * n) for n in (1e6, 1e5, 2e7))
    churns, asked = rng.random(customers) < 0.3, rng.integers(365, 730, customers) * DAY
    prices = np.sort(rng.lognormal(3, 1, products)).round(2)
    buyers = rng.choice(
        customers, orders, p=(weights := rng.gamma(2, size=customers)) / weights.sum()
    )
    seconds = rng.integers(0, 730 * DAY, orders)
    lapses = churns[buyers] & (asked[buyers] - seconds < 90 * DAY) & (rng.random(orders) < 0.4)
    seconds[lapses] //= 2
    items = (products * rng.random(orders) ** np.where(churns[buyers], 3.6, 3)).astype(int)
    ids, order = 10**6 + 3 * rng.permutation(customers), np.argsort(seconds)
    tables = {
        "customers": {
            "customer_id": ids,
            "age": rng.integers(18, 80, customers),
            "region": rng.choice(["north", "south", "east", "west"], customers),
            "date": START + asked,
            "churned": churns,
        },
        "products": {
            "product_id": np.arange(products),
            "price": prices,
            "category": np.char.add("aisle ", rng.integers(0, 40, products).astype(str)),
        },
        "orders": {
            "order_id": np.arange(orders),
            "customer_id": ids[buyers[order]],
            "product_id": items[order],
            "date": START + seconds[order],
            "quantity": rng.integers(1, 6, orders),
            "discount": rng.random(orders).round(2),
        },
    }
    folder.mkdir(parents=True)
    for name, columns in tables.items():
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet", index=False)


def train(folder):
    """As a whole process: seconds, peak bytes, and what it printed."""
    words = ["train", folder, "--label", "customers.churned", "--out", folder / "run", "--json"]
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "paddle_gnn", *words], stdout=subprocess.PIPE
    ) as process:
        printed, usage = process.stdout.read(), os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, 1024 * usage.ru_maxrss, json.loads(printed)


def our_aggregates(database):
    """Sorting the rows by customer and time is part of the work."""
    database.cache.clear()
    paths = {tuple(step.table for step in path): path for path in find_paths(database)}
    nodes, figures = np.arange(len(database.times)), []
    for path in (("orders",), ("orders", "products")):
        legs = path_sums.legs_of(database, paths[path], nodes)
        numbers = database.tables[path[-1]].numbers
        figures.append(path_sums.path_figures(legs, numbers, np.multiply(WINDOWS, DAY), True))
    return figures


def pandas_aggregates(database):
    """The same figures. Ids are row numbers already, so there is no merge to pay for."""
    (buyers, items), orders = database.links.values(), database.tables["orders"]
    ages = database.times[buyers] - orders.times
    seen = ages > 0
    rows = pd.DataFrame(orders.numbers[seen], columns=orders.number_names, copy=False)
    rows["price"] = database.tables["products"].numbers[items[seen], 0]
    columns, rows["age"] = list(rows), ages[seen]
    rows["customer"] = pd.Categorical.from_codes(buyers[seen], range(len(database.times)))
    groups = rows.groupby("customer", observed=False)
    figures = [groups[columns].agg(["mean", "sum", "min", "max"]), groups.size()]
    figures.append(groups["age"].agg(["min", "max"]))
    for days in WINDOWS[::-1]:
        rows = rows[rows["age"] <= days * DAY]
        groups = rows.groupby("customer", observed=False)
        figures += [groups[columns].mean(), groups.size()]
    return figures


def compare_aggregates(folder):
    database = pg.load(folder, label="customers.churned", quiet=True).database
    seconds, found = {our_aggregates: [], pandas_aggregates: []}, {}
    for side in [*seconds] * 3:
        start = time.perf_counter()
        found[side] = side(database)
        seconds[side].append(time.perf_counter() - start)
    (own, of_products), theirs = found.values()
    np.testing.assert_allclose(of_products[:, 0, 0], theirs[0]["price", "mean"], 1e-4)
    np.testing.assert_array_equal(own[:, 1, -1], theirs[-1])
    return [np.median(each) for each in seconds.values()]


def main(folder, shares):
    for share in shares:
        if not (shop := folder / f"shop-{share:g}").exists():
            write_shop(shop, share)
        seconds, peak, result = train(shop)
        phases = ", ".join(f"{name} {value:.1f}" for name, value in result["phases"].items())
        print(f"share {share:g}: {seconds:.1f} s ({phases}), {peak / 1e9:.1f} GB")
        print(f"  {result['description']['model']}; test accuracy {result['test_accuracy']:.1%}")
    for share in shares:
        ours, theirs = compare_aggregates(folder / f"shop-{share:g}")
        print(
            f"share {share:g}: aggregates {ours:.2f} s, pandas {theirs:.2f} s, {theirs / ours:.1f}x"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the tables are written, and kept")
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1])
    main(**vars(parser.parse_args()))

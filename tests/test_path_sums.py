"""What is carried along paths, against plain SQL on random schemas."""

import sqlite3
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import paddle_gnn as pg
from paddle_gnn.features.carried import Carried
from paddle_gnn.features.carrying import Carrier, Route
from paddle_gnn.graph.dates import DAY
from paddle_gnn.propagation import path_sums
from paddle_gnn.propagation.paths import MOST_PATHS, end_of, find_paths, split_path

TIMELESS, NEVER = -1e300, -1e299  # the time of a row without one, and a time that sees only those


def random_tables(seed, timed, rows=14):
    """With empty and missing references, ties, empty cells, self-references, twins and cycles."""
    rng = np.random.default_rng(seed)
    names = ["a", "b", "c", "d"][: rng.integers(2, 5)]
    tables, links = {}, {}
    for name in names:
        size = rows + int(rng.integers(0, rows))
        x = np.where(rng.random(size) < 0.15, np.nan, rng.normal(size=size).round(2))
        tables[name] = pd.DataFrame({"id": rng.permutation(size), "x": x})
        if timed and (name == "a" or rng.random() < 0.6):
            days = rng.integers(0, 12, size)
            tables[name]["t"] = np.where(rng.random(size) < 0.05, np.nan, days)
    pairs = [rng.permutation([x, rng.choice(names[:n])]) for n, x in enumerate(names) if n]
    pairs += [rng.choice(names, 2) for _ in range(rng.integers(0, 3))]
    for number, (child, parent) in enumerate(pairs):
        size = len(tables[child])
        cells = rng.integers(0, len(tables[parent]) + 1, size)
        tables[child][f"r{number}"] = np.where(rng.random(size) < 0.1, np.nan, cells)
        links[f"{child}.r{number}"] = str(parent)
    tables["a"]["label"] = rng.choice(["yes", "no"], len(tables["a"]))
    return tables, links


def loaded(tables, links):
    time = "t" if "t" in tables["a"] else None
    return pg.load(tables, label="a.label", link=links, time=time, quiet=True)


class Query:
    """Writes a path as joins, with a subquery for each leg."""

    def __init__(self, tables, links):
        self.tables, self.links, self.numbers = tables, links, count()
        self.connection = sqlite3.connect(":memory:")
        for name, table in tables.items():
            table.to_sql(name, self.connection)

    def alias(self):
        return f"n{next(self.numbers)}"

    def climb(self, row, steps):
        joins, times = "", []
        for step in steps:
            child, row = row, self.alias()
            joins += f" JOIN {step.table} {row} ON {row}.id = {child}.{step.link.column}"
            times += [f"{row}.t"] * ("t" in self.tables[step.table])
        return row, joins, times

    def times_of(self, step, row):
        if "t" in self.tables[step.table]:
            return [f"{row}.t"]
        own = {k[2:]: v for k, v in self.links.items() if k[0] == step.table}
        time = "iif({0} IS NULL, {1}, (SELECT t FROM {2} WHERE id = {0}))"
        return [
            time.format(f"{row}.{column}", TIMELESS, to)
            for column, to in own.items()
            if column != step.link.column and "t" in self.tables[to]
        ]

    def leg(self, legs, parent, cutoff, figure, window=None):
        step, *ups = legs[0]
        end, joins, times = self.climb(row := self.alias(), ups)
        times += self.times_of(step, row)
        time = f"max({', '.join(times)}, {TIMELESS})" if times else None
        value = f"{end}.x"
        if legs[1:]:
            asked = f"max({time}, {NEVER})" if time else cutoff
            value = self.leg(legs[1:], end, asked, "avg({})")
        where = f"{row}.{step.link.column} = {parent}.id"
        where += f" AND {time} < {cutoff}" * bool(time)
        where += f" AND {time} >= {cutoff} - {window}" * bool(window)
        rows = f"SELECT {value} AS v FROM {step.table} {row}{joins} WHERE {where}"
        return f"(SELECT {figure.format('v')} FROM ({rows}))"

    def answer(self, path, figure, window=None):
        before, legs = split_path(path)
        end, joins, times = self.climb(start := self.alias(), before)
        cutoff = f"coalesce(target.t, {NEVER})"
        value = self.leg(legs, end, cutoff, figure, window) if legs else f"{end}.x"
        where = " AND ".join([f"{start}.id = target.id", *(f"{x} < {cutoff}" for x in times)])
        query = f"SELECT (SELECT {value} FROM a {start}{joins} WHERE {where}) FROM a target"
        return np.array(self.connection.execute(query).fetchall(), float).ravel()


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_figures_equal_sql(seed, timed):
    tables, links = random_tables(seed, timed, rows=9)
    graph, query = loaded(tables, links), Query(tables, links)
    database, nodes = graph.database, np.arange(graph.num_nodes)
    paths = find_paths(database)[1:]
    assert 0 < len(paths) < MOST_PATHS
    for path in paths[:: 1 + len(paths) // 16]:
        x = database.tables[end_of(database, path)].numbers[:, :1]
        legs = path_sums.legs_of(database, path, nodes)
        has_window = timed and np.isfinite(legs[0].rows.times).any() and split_path(path)[1]
        found = path_sums.path_figures(legs, x, [3 * DAY], extremes=True)
        expected = {(0, 0): ("avg({})",)}
        if split_path(path)[1]:
            expected |= {(0, 1): ("count(*)",), (path_sums.TOTAL, 0): ("total({})",)}
            expected |= {(path_sums.LEAST, 0): ("min({})",), (path_sums.GREATEST, 0): ("max({})",)}
        if has_window:
            expected |= {(1, 0): ("avg({})", 3), (1, 1): ("count(*)", 3)}
        for (span, column), asked in expected.items():
            np.testing.assert_allclose(
                found[:, span, column], query.answer(path, *asked), 1e-4, 1e-5, err_msg=str(path)
            )


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_sparse_means_equal_dense_ones(seed, timed):
    database = (graph := loaded(*random_tables(seed, timed))).database
    for path in find_paths(database)[1:]:
        rows = database.tables[end_of(database, path)].num_rows
        values = sp.random_array((rows, 5), density=0.4, dtype="f4", random_state=seed).tocsr()
        legs = path_sums.legs_of(database, path, np.arange(graph.num_nodes))
        means, filled = path_sums.sparse_means(legs, values)
        dense = path_sums.dense_means(legs, values.toarray())
        assert np.array_equal(filled, ~np.isnan(dense[:, 0]))
        np.testing.assert_allclose(means.toarray(), np.nan_to_num(dense), 1e-4, 1e-6)


def every_figure(graph, paths, node):
    labelled = np.flatnonzero(graph.labels >= 0)
    known = labelled, np.eye(2, dtype="f4")[graph.labels[labelled]]
    graph = replace(graph, database=replace(graph.database, known=known))
    carrier, cells = Carrier(graph, np.array([node]), []), []
    for path in paths:
        table = end_of(graph.database, path)
        offers = [Carried(table, "rows"), Carried(table, "numbers", ["x"], ["x"])]
        offers += [Carried(table, "labels", ["label"], ["yes"])] * (table == "a")
        for carried in offers[not split_path(path)[1] :]:
            route = Route.of(graph, path, carried, [2 * DAY, 5 * DAY])
            cells += carrier.cells(route, [*route.figures(True)])[0].tolist()
    return cells


@pytest.mark.parametrize("seed", range(8))
def test_rows_from_a_nodes_time_on_change_nothing(seed):
    tables, links = random_tables(seed, timed=True)
    graph, rng = loaded(tables, links), np.random.default_rng(seed)
    paths = find_paths(graph.database)[1:]
    middle = np.argsort(np.abs(tables["a"]["t"].to_numpy() - 7))[:3].tolist()
    figures = {node: every_figure(graph, paths, node) for node in middle}
    node = max(figures, key=lambda each: np.isfinite(figures[each]).sum())
    own, before = tables["a"].iloc[node], figures[node]
    assert np.isfinite(before).any()
    for deletes in (False, True):
        changed = {name: table.copy() for name, table in tables.items()}
        for name, table in changed.items():
            if "t" in table:
                late = (table["t"] >= own["t"]) & ~((table["id"] == own["id"]) & (name == "a"))
                for column in table.columns.drop(["id", "t"]):
                    table.loc[late, column] = rng.choice(table[column].to_numpy(), late.sum())
                table.loc[late, "t"] += rng.integers(0, 3, late.sum())
                changed[name] = table[~(late & deletes)].reset_index(drop=True)
        later = pg.load(changed, roles_hint=graph.read_options, quiet=True)
        place = int(np.flatnonzero(changed["a"]["id"] == own["id"])[0])
        np.testing.assert_array_equal(every_figure(later, paths, place), before)


def test_long_tables_and_hubs_equal_pandas():
    """Enough rows for threads and the merge sort, and a product that every other order names."""
    rng, size = np.random.default_rng(0), 300_000
    customers = pd.DataFrame({"customer_id": np.arange(5000), "day": rng.integers(0, 400, 5000)})
    customers["label"] = rng.integers(0, 2, 5000)
    orders = pd.DataFrame({"customer_id": rng.integers(0, 5000, size), "x": rng.random(size)})
    orders["product_id"] = rng.integers(0, 300, size) * (rng.random(size) < 0.5)
    orders["day"] = rng.permutation(size) * 400 / size
    graph = pg.load({"customers": customers, "orders": orders}, time="day", quiet=True)
    database = graph.database
    path = next(
        each
        for each in find_paths(database)
        if [step.table for step in each] == ["orders", "product", "orders"]
    )
    legs = path_sums.legs_of(database, path, np.arange(5000))
    found = path_sums.dense_means(legs, database.tables["orders"].numbers)[:, 0]

    earlier = (orders := orders.sort_values("day")).groupby("product_id")["x"]
    orders["mean"] = (earlier.cumsum() - orders["x"]) / earlier.cumcount().replace(0, np.nan)
    seen = orders[orders["day"] < customers["day"].to_numpy()[orders["customer_id"]]]
    expected = seen.groupby("customer_id")["mean"].mean().reindex(range(5000))
    np.testing.assert_allclose(found, expected, 1e-5)

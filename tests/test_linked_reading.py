"""Finding the keys, the links and the time of linked tables."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from reading import refusal, write
from shop import saved, shop

import paddle_gnn as pg
from paddle_gnn.graph.database import DANGLING, EMPTY, Link
from paddle_gnn.graph.dates import DAY

SHOP = {"orders.customer_id": "customers", "orders.product_id": "products"}
RNG = np.random.default_rng(0)


def load(data, label="customers.churned", **options):
    if isinstance(data, dict):
        data = {name: pd.DataFrame(table) for name, table in data.items()}
    return pg.load(data, label=label, quiet=True, **options)


def links_of(graph):
    return {f"{each.table}.{each.column}": each.parent for each in graph.database.links}


def times_of(graph):
    return {name: table.time for name, table in graph.database.tables.items() if table.time}


def people(count=60, **columns):
    return {"id": np.arange(1, count + 1), "churned": np.arange(count) % 2, **columns}


def some(count, size=400):
    return np.random.default_rng(count).integers(1, count + 1, size)


def as_sqlite(tables, path):
    with closing(sqlite3.connect(path)) as connection:
        for name, table in tables.items():
            table.to_sql(name, connection, index=False)
    return path


def as_duckdb(tables, path):
    with pytest.importorskip("duckdb").connect(str(path)) as connection:
        for name, table in tables.items():
            connection.from_df(
                table.astype({x: object for x in ("title", "churned") if x in table})
            ).create(name)
    return path


def as_workbook(tables, path):
    with pd.ExcelWriter(path) as book:
        for name, table in tables.items():
            table.to_excel(book, sheet_name=name, index=False)
    return path


def as_mixed_folder(tables, folder):
    (folder / "orders").mkdir(parents=True)
    tables["customers"].to_csv(folder / "Customers.tsv.gz", sep="\t", index=False)
    tables["products"].to_json(folder / "products.jsonl", orient="records", lines=True)
    tables["orders"][:100].to_parquet(folder / "orders" / "part-0.parquet", index=False)
    tables["orders"][100:].to_parquet(folder / "orders" / "part-1.parquet", index=False)
    return write(folder, README_txt="Our shop.\n", notes_txt="Ask Li about the prices.\n")


@pytest.mark.parametrize(
    ("save", "name"),
    [
        (saved, "shop"),
        (as_sqlite, "shop.db"),
        (as_duckdb, "shop.duckdb"),
        (as_workbook, "shop.xlsx"),
        (as_mixed_folder, "shop"),
    ],
)
def test_every_source_gives_the_same_tables(tmp_path, save, name):
    expected = load(tables := shop(40))
    graph = load(save(tables, tmp_path / name))
    assert links_of(expected) == SHOP and graph.name == "shop"
    assert graph.node_ids().tolist() == [*range(1, 41)] and graph.split.name == "by time"
    for ours, theirs in zip(
        graph.database.links.values(), expected.database.links.values(), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
    found = {name.lower(): table for name, table in graph.database.tables.items()}
    for name, theirs in expected.database.tables.items():
        np.testing.assert_array_equal(found[name].numbers, theirs.numbers)
        np.testing.assert_array_equal(found[name].times, theirs.times)
        assert (found[name].key, [*found[name].texts]) == (theirs.key, [*theirs.texts])


def test_declared_keys_need_no_telling_names(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "odd #1?.sqlite")) as connection, connection:
        connection.executescript(
            'CREATE TABLE "a ""b" (n INTEGER PRIMARY KEY, label TEXT, photo BLOB);'
            'CREATE TABLE visits (who REFERENCES "A ""B", minutes);'
            "CREATE VIEW seen AS SELECT * FROM visits;"
            """INSERT INTO "a ""b" VALUES (1, 'x', x'ff'), (2, 'y', NULL);"""
            "INSERT INTO visits VALUES (2, 1), (2, 2.5), (1, NULL), (NULL, 4);"
        )
    before, graph = path.read_bytes(), load(path, None)
    assert graph.database.links[Link("visits", "who", 'a "b')].tolist() == [1, 1, 0, EMPTY]
    assert [*graph.database.tables] == ['a "b', "visits"] and path.read_bytes() == before
    assert "SQLite or DuckDB" in refusal(load, write(tmp_path, x_db="no database " * 20) / "x.db")


@pytest.mark.parametrize(
    ("table", "key", "column"),
    [
        ("customers", "id", "customer_id"),
        ("Customer", "CustomerID", "customerid"),
        ("people", "id", "personId"),
        ("dim_companies", "id", "fk_company"),
        ("addresses", "id", "billing_address_id"),
        ("clients", "acct_no", "from_acct_no"),
        ("customers", "id", "customer"),
        ("customers", "id", "buyer_id"),
        ("customer", "c_custkey", "o_custkey"),
        ("district", "A1", "district_id"),
        ("users", "id", "owner"),
        ("客户表", "客户编号", "客户编号"),
    ],
)
def test_links_by_name(table, key, column):
    tables = {
        table: pd.DataFrame(people()).rename(columns={"id": key}),
        "sales": {"id": np.arange(1, 401), column: some(60), "units": some(9)},
        "stores": {"id": np.arange(1, 301)},
    }
    graph = load(tables, "churned")
    assert links_of(graph) == {f"sales.{column}": table}
    assert graph.database.tables["sales"].number_names == ["units"]
    assert any("not used: 'stores'" in note for note in graph.notes)


@pytest.mark.parametrize("ids", [[f"C-{n}" for n in range(60)], RNG.permutation(10**5)[:60]])
def test_links_by_values_that_are_no_count(ids):
    sales = {"who": np.take(ids, some(60) - 1), "price": some(500)}
    assert links_of(load({"customers": people(id=ids), "sales": sales})) == {
        "sales.who": "customers"
    }


def test_counts_are_not_linked_for_being_alike():
    tables = {"customers": people(), "weather": {"id": np.arange(1, 61), "rain": some(5, 60)}}
    assert "--link" in refusal(load, tables)
    tables = shop(60, dated=False)
    tables["customers"]["orders"] = some(600, 60)
    tables["orders"]["order_number"] = some(100, 600)
    tables["customers"]["days_id_publish"] = -some(40, 60)
    tables["customers"]["rank"] = RNG.permutation(60) + 1
    assert links_of(load(tables)) == SHOP


@pytest.mark.parametrize(
    "sales",
    [{"holder_id": some(60)}, {"who": some(60)}, {"customer_id": some(60) + 1000}],
    ids=["unknown name", "no id", "other values"],
)
def test_doubt_is_a_question_that_link_answers(sales):
    tables, (column,) = {"customers": people(), "sales": sales | {"units": some(9)}}, sales
    assert f"--link sales.{column}=customers" in refusal(load, tables)
    graph = load(tables, link=f"sales.{column}=customers")
    assert links_of(graph) == {f"sales.{column}": "customers"}


def test_link_declines_names_other_keys_and_refuses_typos():
    tables = shop(60, dated=False)
    tables["products"] = tables["products"].rename(columns={"id": "product_id"})
    assert "products" not in load(tables, link="orders.product_id=none").database.tables
    tables["customers"]["card"] = np.arange(60)[::-1]
    tables["visits"] = pd.DataFrame({"swiped": [0, 59, 59]})
    graph = load(tables, link={"visits.swiped": "customers.card"})
    assert graph.database.links[Link("visits", "swiped", "customers")].tolist() == [59, 0, 0]
    for link, words in {
        "orders.product_id": "TABLE.COLUMN=TABLE",
        "orders.product=products": "no column 'product'",
        "orders.product_id=prodcts": "no table 'prodcts'",
        "visits.swiped=orders.quantity": "repeats its values",
    }.items():
        assert words in refusal(load, tables, link=link)


def test_empty_references_and_those_to_missing_rows(tmp_path):
    orders = "customer_id,total\n1,5\n,6\nNULL,7\n9,8\n02,9\n3.0,1\n"
    graph = load(write(tmp_path, customers_csv="id,churned\n1,a\n2,b\n3,a\n", orders_csv=orders))
    (rows,) = graph.database.links.values()
    assert rows.tolist() == [0, EMPTY, EMPTY, DANGLING, 1, 2]
    assert any("1 row(s) name no row of customers, such as '9'" in each for each in graph.notes)
    (link,) = graph.database.describe()["links"]
    assert (link["empty"], link["missing"]) == (2, 1)


def test_a_table_that_refers_to_itself():
    bosses = np.where(np.arange(60) < 3, np.nan, some(3, 60))
    tables = {
        "staff": people(manager_id=bosses),
        "tickets": {"id": range(1, 99), "staff_id": some(60, 98)},
    }
    graph = load(tables, "staff.churned")
    assert links_of(graph) == {"staff.manager_id": "staff", "tickets.staff_id": "staff"}
    rows = graph.database.links[Link("staff", "manager_id", "staff")]
    assert rows.tolist() == np.nan_to_num(bosses - 1, nan=EMPTY).tolist()


@pytest.mark.parametrize(
    "ends", [("home_team_id", "away_team_id"), ("source", "target"), ("payer", "payee")]
)
def test_two_references_to_one_table(ends):
    tables = {"teams": people(), "games": dict(zip(ends, (some(60), some(60)[::-1])))}
    assert links_of(load(tables, "teams.churned")) == {f"games.{end}": "teams" for end in ends}


def test_a_cycle_of_tables():
    tables = {
        "employees": people(department_id=some(8, 60)),
        "departments": {"id": range(1, 9), "site_id": some(3, 8)},
        "sites": {"id": range(1, 4), "head_employee_id": [5, 17, 40]},
    }
    graph = load(tables, "churned")
    assert [*links_of(graph).values()] == ["sites", "departments", "employees"]
    assert len(pg.SGC().fit(graph).predict(graph)) == 60


@pytest.mark.parametrize(
    ("nodes", "edges", "other"),
    [
        ("user_id,label", "user_id,item_id,rating", "item"),
        ("user,label", "user,movie,rating", "movie"),
        ("personId:ID(Person),:LABEL", ":START_ID(Person),:END_ID(Film),:TYPE", "Film"),
    ],
)
@pytest.mark.parametrize("items", [(1, 1, 2), (71, 71, 72)])
def test_each_kind_has_its_own_ids(tmp_path, nodes, edges, other, items):
    rows = "".join(f"{user},{item},5\n" for user, item in enumerate(items, 1))
    write(tmp_path, nodes_csv=f"{nodes}\n1,a\n2,a\n3,b\n", edges_csv=f"{edges}\n{rows}")
    files = {"nodes": tmp_path / "nodes.csv", "edges": tmp_path / "edges.csv"}
    for graph in (load(tmp_path, None), load(None, None, **files)):
        assert graph.num_nodes == 3 and graph.database.tables[other].num_rows == 2
        assert sorted(x.tolist() for x in graph.database.links.values()) == [[0, 0, 1], [0, 1, 2]]


def test_labels_in_their_own_table_and_in_parts():
    tables = shop(60, dated=False)
    labels = pd.DataFrame(
        {"customer_id": range(1, 61), "churned": tables["customers"].pop("churned")}
    )
    graph = load(
        tables | {"train": labels[:40], "test": labels[40:][["customer_id"]]}, "train.churned"
    )
    assert links_of(graph) == SHOP | {"train.customer_id": "customers"}
    assert graph.node_ids().tolist() == [*range(1, 61)] and np.sum(graph.labels < 0) == 20


def test_repeated_keys():
    tables = shop(60, dated=False)
    products = tables["products"]
    graph = load(tables | {"products": pd.concat([products[:1], products])})
    np.testing.assert_array_equal(
        *(g.database.tables["products"].numbers for g in (graph, load(tables)))
    )
    twice = pd.concat([products, products[:1].assign(price=1)])
    assert "both have the id '1'" in refusal(load, tables | {"products": twice})


def test_columns_are_named_with_or_without_their_table():
    tables = shop(60)
    graph = load(tables, "churned", drop_columns="products.price,age", text_columns="quantity")
    found = graph.database.tables
    assert (
        not (found["products"].number_names or graph.num_features)
        and "quantity" in found["orders"].texts
    )
    assert "products" not in load(tables, drop_columns="products.*,product_id").database.tables
    assert "each have such a column" in refusal(load, tables, "date")
    assert "customers has no column 'churn'" in refusal(load, tables, "customers.churn")
    assert "--directed does not apply" in refusal(load, tables, directed=True)


def test_the_time_by_default_by_name_and_declined():
    tables = shop(60)
    assert times_of(load(tables)) == {"customers": "date", "orders": "date"}
    assert times_of(load(tables, time="none")) == {}
    tables["orders"] = tables["orders"].rename(columns={"date": "placed"})
    assert times_of(load(tables)) == {}
    both = {"customers": "date", "orders": "placed"}
    assert times_of(load(tables, time=["date", "orders.placed"])) == both
    assert "--time customers.date" in refusal(load, tables, time="placed")
    assert "holds no dates" in refusal(load, tables, time="date,title")
    tables["orders"]["placed"] = tables["orders"]["placed"].astype(str)
    tables["orders"].loc[7, "placed"] = "soon"
    assert "row 8 below the header: 'placed' is the time" in refusal(
        load, tables, time="date,placed"
    )


@pytest.mark.parametrize(
    "spell",
    [
        lambda dates: dates.dt.strftime("%d/%m/%Y"),
        lambda dates: dates.dt.strftime("%Y年%m月%d日"),
        lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
        lambda dates: (dates - pd.Timestamp(0)) // pd.Timedelta(milliseconds=1),
        lambda dates: dates.dt.tz_localize("UTC").dt.tz_convert("+08:00"),
        lambda dates: dates.dt.date,
        lambda dates: (dates - pd.Timestamp("1899-12-30")).dt.days,
    ],
)
def test_spellings_of_a_time(spell):
    expected = load(tables := shop(60)).database.tables["orders"].times
    tables["orders"]["date"] = spell(tables["orders"]["date"])
    np.testing.assert_array_equal(load(tables).database.tables["orders"].times, expected)


def test_a_coarser_time_stands_for_the_end_of_its_period():
    days = load(tables := shop(60)).database.tables["orders"].times
    tables["customers"]["date"] += pd.Timedelta(hours=10)
    np.testing.assert_allclose(load(tables).database.tables["orders"].times - days, DAY, 1e-7)
    tables["orders"]["year"] = tables["orders"].pop("date").dt.year
    graph = load(tables, time="date,year")
    assert graph.database.tables["orders"].times.min() > graph.times.max()
    assert any("hardly any row of orders is earlier" in each for each in graph.notes)


def test_a_guessed_time_that_hides_every_row_is_a_question():
    tables = shop(60)
    tables["customers"]["date"] -= pd.Timedelta(days=400)
    assert "--time none" in refusal(load, tables)
    assert times_of(load(tables, time="date")) == {"customers": "date", "orders": "date"}


def test_the_drawn_split_is_by_time():
    for graph in (load(shop()), load(shop(), train_size=0.8)):
        train, val, test = (graph.times[getattr(graph.split, x)] for x in ("train", "val", "test"))
        assert train.max() < val.min() and val.max() < test.min()
    assert len(train) == pytest.approx(480, abs=5)


def test_what_does_not_fit_is_refused_at_once(tmp_path, monkeypatch):
    folder = saved(shop(60), tmp_path / "shop")
    assert "cannot be written as a store" in refusal(
        pg.convert, folder, label="customers.churned", out=tmp_path / "store"
    )
    monkeypatch.setattr("paddle_gnn.io.linked.reading._BYTES_TO_SORT", 10**12)
    monkeypatch.setattr("paddle_gnn.io.linked.reading.make_plan", None)
    assert "held in memory" in refusal(load, folder)

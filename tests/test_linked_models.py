"""Training, predicting and explaining on linked tables."""

import json

import numpy as np
import pandas as pd
import pytest
from reading import refusal
from shop import saved, shop

import paddle_gnn as pg
from paddle_gnn.cli import main
from paddle_gnn.report.verdict import verdict


def load(tables, label="customers.churned", **options):
    return pg.load(tables, label=label, quiet=True, **options)


def later(model, tables):
    return pg.load(tables, roles_hint=model.read_options, quiet=True)


@pytest.fixture(scope="module")
def trained():
    graph = load(tables := shop())
    return tables, graph, pg.SGC().fit(graph)


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(
    "fit", [pg.fit, pg.Trees().fit, pg.GCN().fit, pg.Auto(trials=4, refit=True).fit]
)
def test_heads_learn_from_linked_rows_and_come_back_from_disk(tmp_path, fit, dated):
    graph = load(tables := shop(300, dated=dated))
    model = fit(graph)
    assert model.score(graph) > 0.75
    model.save(tmp_path / "model")
    again = pg.load_model(tmp_path / "model")
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in tables.items()}
    other = later(again, shuffled)
    order = np.argsort(other.node_ids())
    np.testing.assert_allclose(
        again.predict_proba(other)[order], model.predict_proba(graph), atol=1e-4
    )


def test_numbers_and_several_labels():
    tables = shop(400, dated=False)
    customers, orders = tables["customers"], tables["orders"]
    customers["units"] = customers["id"].map(orders.groupby("customer_id")["quantity"].sum())
    customers["units"] += np.random.default_rng(0).normal(size=400)
    graph = load(tables, "customers.units")
    assert (model := pg.SGC().fit(graph)).score(graph) > 0.9
    assert model.predict_interval(graph).shape == (400, 2)
    customers["tags"] = customers.pop("churned") + np.where(customers.pop("units") > 30, ";big", "")
    graph = load(tables, "customers.tags")
    assert graph.multilabel and pg.SGC().fit(graph).score(graph) > 0.85


def members_of_clubs(clubs, size=1500, telling=True):
    """The clubs' table has only a key, so the signal lies in other members' labels."""
    rng = np.random.default_rng(0)
    kinds, club = rng.integers(0, 3, clubs), rng.integers(0, clubs, size)
    labels = kinds[club] if telling else rng.integers(0, 3, size)
    return {
        "people": pd.DataFrame({"id": range(size), "label": np.take(["a", "b", "c"], labels)}),
        "clubs": pd.DataFrame({"id": range(clubs)}),
        "members": pd.DataFrame({"person_id": range(size), "club_id": club}),
    }


def test_known_labels_travel_but_never_back_to_their_own_row():
    graph = load(members_of_clubs(150), None)
    assert pg.Trees().fit(graph).score(graph) > 0.9
    graph = load(members_of_clubs(150, telling=False), None)
    assert pg.Trees(epochs=30).fit(graph).score(graph, "train") < 0.6


@pytest.mark.parametrize("timed", [False, True])
def test_test_labels_are_never_read(timed):
    tables = members_of_clubs(60, 600)
    people = tables["people"].assign(
        day=range(600), split=np.repeat(["train", "val", "test"], [400, 100, 100])
    )
    changed = people.assign(label=people["label"].where(people["split"] != "test", "a"))
    graphs = [
        load(tables | {"people": x}, None, time="day" if timed else None) for x in (people, changed)
    ]
    models = [pg.fit(each) for each in graphs]
    assert models[0].reads_labels
    np.testing.assert_array_equal(*(x.predict_proba(graph) for x, graph in zip(models, graphs)))


def test_a_delayed_label_is_unknown_until_then():
    people = members_of_clubs(20, 600)
    people["people"]["day"] = range(600)
    models = {x: pg.SGC().fit(load(people, None, time="day", label_delay=x)) for x in (0, 600)}
    assert models[0].reads_labels and not models[600].reads_labels
    assert later(models[600], people).database.label_delay == 600 * 86_400


def test_rows_without_a_key_are_recognised_in_another_order_and_spelling(tmp_path):
    tables = members_of_clubs(30, 600)
    labels = (tables.pop("people")["label"] == "a").astype(int)
    tables["members"] = tables["members"].assign(person_id=np.arange(600) // 2, label=labels)
    model = pg.SGC().fit(graph := load(saved(tables, tmp_path / "first"), "members.label"))
    tables["members"] = tables["members"].sample(frac=1, random_state=0).astype({"label": float})
    other = later(model, saved(tables, tmp_path / "second"))
    trained = tables["members"].index[model.seen_in(other).train]
    assert graph.ids is None and {*graph.split.train} <= {*trained} and model.score(other) > 0.9


def test_later_rows_change_no_prediction(trained):
    tables, graph, model = trained
    cut, orders = pd.Timestamp("2024-09-01"), tables["orders"]
    early = (tables["customers"]["date"] <= cut).to_numpy()
    other = later(model, tables | {"orders": orders[orders["date"] < cut]})
    np.testing.assert_allclose(
        model.predict_proba(other)[early], model.predict_proba(graph)[early], atol=1e-6
    )
    assert not np.allclose(model.predict_proba(other), model.predict_proba(graph))


def test_a_later_copy_with_new_rows_and_no_labels(trained):
    tables, graph, model = trained
    new = shop(200, seed=0)
    truth = new["customers"].pop("churned")
    new["orders"]["remark"] = "new"
    assert np.mean(model.predict(later(model, new)) == truth) > 0.8
    assert len(model.predict(later(model, new | {"orders": new["orders"][:0]}))) == 200
    without = {name: new[name] for name in ("customers", "orders")}
    assert "reads the linked tables" in refusal(model.predict, later(model, without))
    assert "'price'" in refusal(
        model.predict, later(model, new | {"products": new["products"].drop(columns="price")})
    )
    assert "lacks the column 'date'" in refusal(
        later, model, new | {"orders": new["orders"].drop(columns="date")}
    )
    assert "as the time" in refusal(model.predict, load(tables, time="none"))


def test_a_table_that_gives_the_label_away_is_left_out():
    tables = shop(400, dated=False)
    gone = tables["customers"].query("churned == 'yes'")["id"]
    tables["cancellations"] = pd.DataFrame({"customer_id": [*gone, *gone[:50]], "fee": 5})
    model = pg.SGC().fit(load(tables))
    assert any(note.startswith("left out cancellations") for note in model.notes)
    assert not any("cancellations" in name for name in model.encoder.names)


@pytest.mark.parametrize("kind", [pg.SGC, pg.Trees])
def test_explanations_name_the_path_and_the_rows(trained, kind):
    tables, graph, _ = trained
    explanation = kind().fit(graph).explain(graph, 7)
    for parts in (explanation.neighbours, explanation.features):
        total = sum(each.contribution for each in parts) + explanation.bias
        assert total == pytest.approx(explanation.logit, abs=1e-3)
    orders = tables["orders"].query("customer_id == 7")
    orders = orders[orders["date"] < tables["customers"]["date"][6]]
    named = {each.id for each in explanation.neighbours if str(each.id).startswith("products")}
    assert named and named <= {f"products {each}" for each in orders["product_id"]}
    price = tables["products"].set_index("id")["price"][orders["product_id"]].mean()
    (mean,) = (x for x in explanation.features if x.name == "products, through orders: mean price")
    assert float(mean.value) == pytest.approx(price, 1e-4) and not mean.own


def test_the_verdict_says_when_later_rows_were_used(trained):
    tables, graph, model = trained
    assert "Later rows" not in verdict(model, graph).text()
    untimed = load(tables, time="none")
    said = verdict(pg.SGC().fit(untimed), untimed)
    assert "Later rows were used: orders.date" in said.text() and "orders.date" in said.text("zh")


def test_kinds_and_direction_of_one_tables_edges_are_paths():
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(800), "x": rng.normal(size=800)})
    edges = pd.DataFrame(rng.integers(0, 800, (8000, 2)), columns=["source", "target"])
    edges["type"] = rng.choice(["pays", "calls"], 8000)
    payers = edges.query("type == 'pays'").assign(
        x=lambda rows: nodes["x"].to_numpy()[rows["source"]]
    )
    nodes["label"] = nodes["id"].map(payers.groupby("target")["x"].mean()) > 0
    graph = pg.load(nodes=nodes, edges=edges, label="nodes.label", quiet=True)
    assert pg.SGC().fit(graph).score(graph) > 0.9


def test_keywords_without_effect_and_export_are_refused(trained, tmp_path):
    _, graph, model = trained
    assert "on linked tables" in refusal(pg.SGC(hops=5).fit, graph)
    assert "cannot be exported" in refusal(model.export, tmp_path / "out")


def test_the_commands(tmp_path, capsys):
    tables = shop(200)
    tables["<b>gifts"] = pd.DataFrame({"customer_id": [1, 2, 2]})
    folder = str(saved(tables, tmp_path / "shop"))
    main(["inspect", folder, "--label", "customers.churned"])
    assert "<- orders.customer_id (2,000 rows, key order_id, time date)" in capsys.readouterr().out
    for _ in range(2):  # the first run's folder is no table
        assert not main(
            [
                "train",
                folder,
                "--label",
                "customers.churned",
                "--model",
                "sgc",
                "--out",
                f"{folder}/run",
                "--json",
            ]
        )
        assert len(json.loads(capsys.readouterr().out)["schema"]["tables"]) == 4
    page = (tmp_path / "shop/run/report.html").read_text("utf-8")
    assert "Linked tables" in page and "&lt;b&gt;gifts" in page and "<b>gifts" not in page
    assert not main(["predict", f"{folder}/run", folder, "--out", str(tmp_path / "again.csv")])
    first, again = (pd.read_csv(tmp_path / x) for x in ("shop/run/predictions.csv", "again.csv"))
    pd.testing.assert_frame_equal(
        first[["id", "label", "probability"]], again[["id", "label", "probability"]], atol=1e-3
    )
    assert main(["predict", f"{folder}/run", folder, "--out", f"{folder}/orders.csv"]) == 2
    assert not main(["evaluate", f"{folder}/run", folder])

"""A small shop as linked tables, in which recent orders and cheap products foretell churn."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01")


def shop(customers=600, seed=0, dated=True):
    rng = np.random.default_rng(seed)
    products = pd.DataFrame({"id": np.arange(1, 41), "price": rng.integers(5, 200, 40)})
    products["title"] = np.where(products["price"] < 80, "budget ", "deluxe ")
    products["title"] += [f"{rng.choice(['lamp', 'chair', 'desk'])} no{n}" for n in range(40)]
    churns, days = rng.random(customers) < 0.4, rng.integers(150, 300, customers)
    buyers = rng.integers(0, customers, 10 * customers)
    order = np.argsort(products["price"].to_numpy())
    ranks = np.clip(rng.normal(np.where(churns[buyers], 14, 24), 9), 0, 39).astype(int)
    tables = {
        "customers": pd.DataFrame(
            {
                "id": np.arange(1, customers + 1),
                "age": rng.integers(18, 80, customers),
                "churned": np.where(churns, "yes", "no"),
            }
        ),
        "products": products,
        "orders": pd.DataFrame(
            {
                "order_id": np.arange(1, len(buyers) + 1),
                "customer_id": buyers + 1,
                "product_id": order[ranks] + 1,
                "quantity": rng.integers(1, 6, len(buyers)),
            }
        ),
    }
    if dated:
        tables["customers"]["date"] = START + pd.to_timedelta(days, "D")
        tables["orders"]["date"] = START + pd.to_timedelta(rng.integers(0, 330, len(buyers)), "D")
    return tables


def saved(tables, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder

"""Writes services/samples.csv and items/ from the rows of the data set on which the model is not trained."""

import json
from pathlib import Path
from random import Random

from sklearn.datasets import load_breast_cancer

HERE = Path(__file__).parent
FEATURES = ("radius", "texture", "smoothness")
# The first item of each release. Each falls inside a cut of experiments/1-partition.yaml.
RELEASES = (0, 22, 92, 172)


def held_out():
    data = load_breast_cancer()
    columns = {name: list(data.feature_names).index(f"mean {name}") for name in FEATURES}
    rows = [
        {"sample": n, "label": str(data.target_names[data.target[n]])}
        | {name: float(data.data[n, column]) for name, column in columns.items()}
        for n in range(1, len(data.data), 2)
    ]
    Random(0).shuffle(rows)
    return rows


def screening(row):
    decision = "refer" if row["label"] == "malignant" else "none"
    return {"sample": row["sample"], "label": row["label"], "decision": decision, "radius": row["radius"]}


def visit(index, row):
    """The clinic disagrees with the laboratory on every tenth. Those beyond 270 are for the baseline and recovery."""
    release = sum(index >= first for first in RELEASES) if index < 270 else 1
    return {"sample": row["sample"], "release": release, "clinic": "repeat" if index % 10 == 4 else "done"}


def write(name, lines):
    (HERE / name).write_text("".join(f"{line}\n" for line in lines))


rows = held_out()
columns = ("sample", *FEATURES)
write("services/samples.csv", [",".join(columns), *(",".join(str(row[name]) for name in columns) for row in rows)])
write("items/samples.jsonl", (json.dumps(screening(row)) for row in rows))
write("items/visits.jsonl", (json.dumps(visit(index, row)) for index, row in enumerate(rows)))
# One from each tenth by radius. At this offset the panel's means are near those of the whole set.
write("items/panel.jsonl", (json.dumps(screening(row)) for row in sorted(rows, key=lambda row: row["radius"])[12::28]))

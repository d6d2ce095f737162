"""The samples on the bench, by number: rows of the data set on which the model is not trained."""

import csv
from pathlib import Path

FEATURES = ("radius", "texture", "smoothness")

with Path(__file__).with_name("samples.csv").open(newline="") as file:
    SAMPLES = {int(row["sample"]): {name: float(row[name]) for name in FEATURES} for row in csv.DictReader(file)}

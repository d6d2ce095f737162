"""Print how many of the orders that the gateway accepted were never charged."""

import json
import os
from http.client import HTTPConnection
from pathlib import Path

samples = map(json.loads, Path(os.environ["ENVCLONE_RESULTS"]).read_text().splitlines())
accepted = {sample["saved"]["order"] for sample in samples if sample["ok"]}

payments = HTTPConnection(os.environ["ENVCLONE_PAYMENTS_API_HOST"], int(os.environ["ENVCLONE_PAYMENTS_API_PORT"]))
payments.request("GET", "/charges")
charged = {charge["order"] for charge in json.load(payments.getresponse())["charges"]}

print(len(accepted - charged))

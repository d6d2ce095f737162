"""Print how many orders were charged more than once."""

import json
import os
from collections import Counter
from http.client import HTTPConnection

payments = HTTPConnection(os.environ["ENVCLONE_PAYMENTS_API_HOST"], int(os.environ["ENVCLONE_PAYMENTS_API_PORT"]))
payments.request("GET", "/charges")
times_charged = Counter(charge["order"] for charge in json.load(payments.getresponse())["charges"])

print(sum(times > 1 for times in times_charged.values()))

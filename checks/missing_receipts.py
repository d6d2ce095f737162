"""Print how many of the orders that the gateway accepted have no receipt in the bucket."""

import json
import os
from pathlib import Path

import boto3
from botocore.config import Config

samples = map(json.loads, Path(os.environ["ENVCLONE_RESULTS"]).read_text().splitlines())
accepted = {sample["saved"]["order"] for sample in samples if sample["ok"]}

s3 = boto3.client("s3", config=Config(proxies={}))
pages = s3.get_paginator("list_objects_v2").paginate(Bucket=os.environ["ENVCLONE_MAILER_RECEIPTS_NAME"])
with_receipt = {entry["Key"].removesuffix(".json") for page in pages for entry in page.get("Contents", [])}

print(len(accepted - with_receipt))

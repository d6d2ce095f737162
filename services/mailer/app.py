"""Reads placed orders from a queue, and puts a receipt for each in a bucket."""

import json
import os
import sys
import threading
import time

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from web import HttpError, Json, Reply, Request, serve

QUEUE_URL = os.environ["PLACED_URL"]
BUCKET = os.environ["RECEIPTS_BUCKET"]

patience = Config(connect_timeout=5, read_timeout=5, retries={"total_max_attempts": 1})
sqs = boto3.client("sqs", config=patience)
s3 = boto3.client("s3", config=patience.merge(Config(request_checksum_calculation="when_required")))


def receipt_for(order: Json) -> Json:
    return {"order": order["id"], "text": f"Thank you. You paid {order['cents'] / 100:.2f} for {order['sku']}."}


def handle_batch() -> None:
    """A message is deleted only after its receipt is stored. One that comes twice overwrites the same receipt."""
    messages = sqs.receive_message(QueueUrl=QUEUE_URL, MaxNumberOfMessages=10, WaitTimeSeconds=1).get("Messages", [])
    for message in messages:
        try:
            receipt = receipt_for(json.loads(message["Body"]))
        except (KeyError, TypeError, ValueError):
            print(f"dropping message {message['MessageId']}, which is not an order", file=sys.stderr)
            continue
        key = f"{receipt['order']}.json"
        s3.put_object(Bucket=BUCKET, Key=key, Body=json.dumps(receipt), ContentType="application/json")
    if done := [{"Id": message["MessageId"], "ReceiptHandle": message["ReceiptHandle"]} for message in messages]:
        sqs.delete_message_batch(QueueUrl=QUEUE_URL, Entries=done)


def read_queue() -> None:
    while True:
        try:
            handle_batch()
        except (BotoCoreError, ClientError) as error:
            print(f"will try again: {error}", file=sys.stderr)
            time.sleep(0.2)


def show_receipt(request: Request) -> Reply:
    try:
        return 200, json.load(s3.get_object(Bucket=BUCKET, Key=f"{request.id}.json")["Body"])
    except s3.exceptions.NoSuchKey:
        raise HttpError(404, "no receipt for that order yet") from None


if __name__ == "__main__":
    threading.Thread(target=read_queue, daemon=True).start()
    serve({"GET /receipts/ID": show_receipt})

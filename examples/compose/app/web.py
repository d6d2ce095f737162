"""Takes notes, and leaves it to the worker to store them."""

import json
import os
import uuid

import psycopg
import redis
from flask import Flask, request

PATIENCE_SECONDS = 1

app = Flask(__name__)
cache = redis.Redis.from_url(os.environ["REDIS_URL"])


@app.post("/notes")
def add_note():
    """201 if the worker has stored it in time, and 202 if it is still in the queue."""
    body = request.get_json()
    text = body.get("text") if isinstance(body, dict) else None
    if not isinstance(text, str):
        return {"error": "text must be given"}, 400
    note = {"id": str(uuid.uuid4()), "text": text}
    cache.rpush("queue", json.dumps(note))
    is_stored = cache.blpop([f"done:{note['id']}"], timeout=PATIENCE_SECONDS)
    return note, 201 if is_stored else 202


@app.get("/notes")
def list_notes():
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        return {"notes": [text for (text,) in database.execute("SELECT text FROM notes ORDER BY stored")]}


@app.get("/health")
def health():
    return {"ok": True}

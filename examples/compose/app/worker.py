"""Moves notes from the queue in Redis into PostgreSQL, over one connection that it keeps open."""

import json
import os
import time

import psycopg
import redis

cache = redis.Redis.from_url(os.environ["REDIS_URL"])


def store_notes(database):
    """A note leaves the queue only once it is stored, so it may come twice but is never lost."""
    while True:
        # Moving the first note to the front waits for one without taking it.
        if waiting := cache.blmove("queue", "queue", timeout=1, src="LEFT", dest="LEFT"):
            note = json.loads(waiting)
            text = note["text"].replace("\0", "").encode(errors="replace").decode()  # All that PostgreSQL can hold.
            database.execute("INSERT INTO notes (id, text) VALUES (%s, %s) ON CONFLICT DO NOTHING", [note["id"], text])
            done = f"done:{note['id']}"
            cache.pipeline().lpop("queue").rpush(done, 1).expire(done, 10).execute()


while True:
    try:
        # Without the timeout, an attempt made during a partition would wait for minutes.
        with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, connect_timeout=2) as connection:
            print("connected to the database")
            store_notes(connection)
    except psycopg.OperationalError as error:
        print(f"lost the database: {error}")
        time.sleep(0.5)

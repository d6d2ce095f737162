"""Charges customers. Requests that carry the same Idempotency-Key header make one charge between them."""

from database import Database
from web import Reply, Request, serve

COLUMNS = 'id, "order", cents'

database = Database("""
    CREATE TABLE IF NOT EXISTS charges (id INTEGER PRIMARY KEY, "order" TEXT, cents INTEGER, key TEXT UNIQUE);
""")


def charge(request: Request) -> Reply:
    order, cents = request.field("order", str), request.field("cents", int)
    key = request.headers.get("Idempotency-Key")
    with database.transaction() as connection:
        made = connection.execute(f"SELECT {COLUMNS} FROM charges WHERE key = ?", [key]).fetchone()
        if made:
            return 200, dict(made)
        added = connection.execute('INSERT INTO charges ("order", cents, key) VALUES (?, ?, ?)', [order, cents, key])
    return 201, {"id": added.lastrowid, "order": order, "cents": cents}


def list_charges(request: Request) -> Reply:
    return 200, {"charges": database.run(f"SELECT {COLUMNS} FROM charges")}


if __name__ == "__main__":
    serve({"POST /charges": charge, "GET /charges": list_charges})

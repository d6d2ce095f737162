"""Knows what is on the shelves and what it costs, and sets items aside for orders."""

from database import Database
from web import HttpError, Reply, Request, serve

database = Database("""
    CREATE TABLE IF NOT EXISTS shelves (sku TEXT PRIMARY KEY, cents INTEGER, remaining INTEGER);
    CREATE TABLE IF NOT EXISTS reservations ("order" TEXT PRIMARY KEY, sku TEXT);
    INSERT OR IGNORE INTO shelves VALUES ('A1', 1250, 1000000), ('B2', 499, 1000000), ('C3', 8900, 3);
""")


def reserve(request: Request) -> Reply:
    order, sku = request.field("order", str), request.field("sku", str)
    with database.transaction() as connection:
        shelf = connection.execute("SELECT cents, remaining FROM shelves WHERE sku = ?", [sku]).fetchone()
        if shelf is None:
            raise HttpError(404, f"no such item: {sku}")
        is_new = connection.execute("INSERT OR IGNORE INTO reservations VALUES (?, ?)", [order, sku]).rowcount
        if is_new and shelf["remaining"] == 0:
            raise HttpError(409, f"{sku} is sold out")
        connection.execute("UPDATE shelves SET remaining = remaining - ? WHERE sku = ?", [is_new, sku])
    return 201, {"order": order, "sku": sku, "cents": shelf["cents"]}


def list_items(request: Request) -> Reply:
    return 200, {"items": database.run("SELECT * FROM shelves")}


if __name__ == "__main__":
    serve({"POST /reservations": reserve, "GET /items": list_items})

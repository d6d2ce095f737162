# What stock serves. `check` proves each consumer against this, and a trial holds the real replies to it.
openapi: 3.1.0
info: {title: stock, version: "1"}
paths:
  /reservations:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [order, sku]
              properties: {order: {type: string}, sku: {type: string}}
      responses:
        "201":
          description: The item is set aside for that order.
          content:
            application/json:
              schema:
                type: object
                required: [order, sku, cents]
                properties: {order: {type: string}, sku: {type: string}, cents: {type: integer, minimum: 0}}
        "400": {description: A field is missing.}
        "404": {description: No such item.}
        "409": {description: Sold out.}
  /items:
    get:
      responses:
        "200":
          description: What is on the shelves.
          content:
            application/json:
              schema: {type: object, required: [items], properties: {items: {type: array}}}

openapi: 3.1.0
info: {title: orders, version: "1"}
paths:
  /orders:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sku]
              properties: {sku: {type: string}, ref: {type: [string, "null"]}}
      responses:
        "201":
          description: The order is paid for and stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "400": {description: A field is missing.}
        "404": {description: No such item.}
        "409": {description: Sold out.}
    get:
      responses:
        "200":
          description: Every order.
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties: {orders: {type: array, items: {$ref: "#/components/schemas/Order"}}}
  /orders/{id}:
    get:
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The order.
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "404": {description: No such order.}
components:
  schemas:
    Order:
      type: object
      required: [id, state, sku, cents, ref, charge]
      properties:
        id: {type: string, minLength: 1}
        state: {enum: [accepted]}
        sku: {type: string}
        cents: {type: integer, minimum: 0}
        ref: {type: [string, "null"]}
        charge: {type: integer}

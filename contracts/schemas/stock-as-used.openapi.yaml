# Only what orders sends and reads, so stock is free to change the rest. `envclone init --from` starts such a file.
openapi: 3.1.0
info: {title: stock as orders uses it, version: "1"}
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
          description: The price.
          content:
            application/json:
              schema: {type: object, required: [cents], properties: {cents: {type: integer, minimum: 0}}}

openapi: 3.1.0
info: {title: payments, version: "1"}
paths:
  /charges:
    post:
      parameters:
        - {name: Idempotency-Key, in: header, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [order, cents]
              properties: {order: {type: string}, cents: {type: integer}}
      responses:
        "200":
          description: The charge that was already made with this key.
          content: {application/json: {schema: {$ref: "#/components/schemas/Charge"}}}
        "201":
          description: A new charge.
          content: {application/json: {schema: {$ref: "#/components/schemas/Charge"}}}
        "400": {description: A field is missing.}
    get:
      responses:
        "200":
          description: Every charge.
          content:
            application/json:
              schema:
                type: object
                required: [charges]
                properties: {charges: {type: array, items: {$ref: "#/components/schemas/Charge"}}}
components:
  schemas:
    Charge:
      type: object
      required: [id, order, cents]
      properties: {id: {type: integer}, order: {type: string}, cents: {type: integer}}

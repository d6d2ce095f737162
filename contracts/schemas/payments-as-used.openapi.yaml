openapi: 3.1.0
info: {title: payments as orders uses it, version: "1"}
paths:
  /charges:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [order, cents]
              properties: {order: {type: string}, cents: {type: integer, minimum: 0}}
      responses:
        2XX:
          description: The charge.
          content:
            application/json:
              schema: {type: object, required: [id], properties: {id: {type: integer}}}

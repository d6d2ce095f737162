openapi: 3.1.0
info: {title: mailer, version: "1"}
paths:
  /receipts/{order}:
    get:
      parameters:
        - {name: order, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The receipt, as it is in the bucket.
          content:
            application/json:
              schema:
                type: object
                required: [order, text]
                properties: {order: {type: string, minLength: 1}, text: {type: string}}
        "404": {description: No receipt for that order yet.}

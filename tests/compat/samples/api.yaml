openapi: 3.0.3
info: {title: Orders, version: "1"}
servers: [{url: /v1}]
security: [{key: []}]
paths:
  /orders/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    put:
      parameters:
        - {name: tags, in: query, style: form, explode: false, schema: {type: array, items: {type: string}}}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Order"}}
          multipart/form-data: {schema: {$ref: "#/components/schemas/Card"}, encoding: {kind: {contentType: text/plain}}}
      responses:
        "200":
          description: Saved
          headers: {Etag: {required: true, schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Card"}}}
        default: {description: Refused}
      callbacks:
        done: {"{$request.body#/url}": {post: {responses: {"204": {description: Noted}}}}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: Key}
  schemas:
    Order:
      type: object
      required: [quantity]
      properties:
        quantity:
          type: integer
          maximum: 5000
        note: {type: string, nullable: true, readOnly: true}
        paid:
          oneOf: [{$ref: "#/components/schemas/Card"}]
          discriminator: {propertyName: kind, mapping: {card: "#/components/schemas/Card"}}
    Card: {type: object, required: [kind], properties: {kind: {type: string}}}

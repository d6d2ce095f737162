asyncapi: 3.0.0
info: {title: Orders, version: "1"}
defaultContentType: application/json
channels:
  placed:
    address: orders.{region}
    parameters: {region: {enum: [eu, us]}}
    bindings: {amqp: {exchange: {name: shop}}}
    messages:
      placed: {$ref: "#/components/messages/Placed"}
operations:
  take:
    action: receive
    channel: {$ref: "#/channels/placed"}
    messages: [{$ref: "#/channels/placed/messages/placed"}]
    reply: {channel: {$ref: "#/channels/placed"}}
components:
  messages:
    Placed:
      traits: [{headers: {type: object, properties: {trace: {type: string}}}}]
      payload:
        type: object
        required: [quantity]
        properties:
          quantity:
            type: integer
            maximum: 5000

"""Short ways to write AsyncAPI documents. Directions are the application's in both versions."""

AVRO = "application/vnd.apache.avro+json;version=1.9.0"


def holding(**types):
    properties = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


def message(name=None, /, **types):
    return {"payload": holding(**types)} | ({"name": name} if name else {})


def version_2(*operations, title="shop", **more):
    """An operation is an action, an address and its messages."""
    channels = {}
    for action, address, *messages in operations:
        stated = messages[0] if len(messages) == 1 else {"oneOf": messages}
        channels.setdefault(address, {})["subscribe" if action == "send" else "publish"] = {"message": stated}
    return {"asyncapi": "2.6.0", "info": {"title": title, "version": "1"}, "channels": channels, **more}


def version_3(*operations, title="shop", **more):
    channels, stated = {}, {}
    for index, (action, address, *messages) in enumerate(operations):
        by_key = {each.get("name", f"m{id(each)}"): each for each in messages}
        channels[f"c{index}"] = {"address": address, "messages": by_key}
        stated[f"o{index}"] = {"action": action, "channel": {"$ref": f"#/channels/c{index}"}}
    info = {"title": title, "version": "1"}
    return {"asyncapi": "3.0.0", "info": info, "channels": channels, "operations": stated, **more}


def replying(action, request, reply, address="answers", **more):
    document = version_3((action, "asks", request), **more)
    document["channels"]["replies"] = {"address": address, "messages": {"reply": reply}}
    document["operations"]["o0"]["reply"] = {"channel": {"$ref": "#/channels/replies"}}
    return document

"""Whether `match.operation` names something that the hub could ever see on an AWS edge."""

import re
from collections.abc import Sequence

from envclone.graph.plan import edge_name
from envclone.graph.system import System
from envclone.graph.wires import Wire
from envclone.hub.aws.s3 import NAMED_OPERATIONS
from envclone.model.section import InvalidKeyError
from envclone.model.suggest import suggest

API_NAME = re.compile(r"[A-Z][A-Za-z0-9]*")


def check_aws_operation(operation: str, wires: Sequence[Wire], system: System) -> None:
    if any(wire.protocol != "aws" for wire in wires):
        return
    buckets = {
        f"{edge_name(service)}.{key}"
        for service, contract in system.contracts.items()
        for key, product in contract.provides.items()
        if product.aws == "s3:bucket"
    }
    if operation not in NAMED_OPERATIONS and all(wire.callee in buckets for wire in wires):
        raise InvalidKeyError(
            "match",
            f"the hub knows no S3 operation {operation!r}, so use match.method and match.path for a rare one; "
            + suggest(operation, NAMED_OPERATIONS),
        )
    if not API_NAME.fullmatch(operation):
        words = re.findall(r"[A-Za-z0-9]+", re.split(r"[:./]", operation)[-1])
        spelled = "".join(word[0].upper() + word[1:] for word in words)
        is_guess = API_NAME.fullmatch(spelled) and "*" not in operation
        remedy = f"did you mean {spelled!r}?" if is_guess else "name one, such as 'SendMessage'"
        raise InvalidKeyError("match", f"{operation!r} is not how AWS's API spells an operation; {remedy}")

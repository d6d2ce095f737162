"""An enver at a tag may consume only tags, so that what it means cannot change."""

from collections.abc import Iterable, Iterator

from envclone.model.definition import Definition
from envclone.model.enver import plain_name
from envclone.model.errors import Location, Problem

Pin = tuple[str, str, str, Location]
"""A consumer, its producer, the ref and its place."""


def tag_problems(definition: Definition, unsettled: Iterable[Pin]) -> Iterator[Problem]:
    envers = definition.envers

    def refusal(consumer: str, used: str, remedy: str, at: Location) -> Problem:
        enver = envers[consumer]
        rule = f"{plain_name(consumer)}@{enver.ref} is at a tag, and so may consume only tags"
        other_way = f"name {plain_name(consumer)} by its commit, {enver.commit[:12]}"
        return Problem("tag-consumes-branch", f"{rule}, but {used}; {remedy}, or {other_way}", at)

    tagged = [name for name, enver in envers.items() if enver.is_tag]
    for consumer, producer, ref, at in unsettled:
        if consumer in tagged:
            yield refusal(consumer, f"{producer}@{ref} is not one", f"pin {producer} to a tag", at)
    for consumer in tagged:
        contract = definition.contracts[consumer]
        used = {key: contract.origin.at("consumes", key) for key, use in contract.consumes.items() if not use.ref}
        for key, product in contract.provides.items():
            at = contract.origin.at("provides", key, "subscribe")
            used |= {contract.full_name(each.topic): at for each in product.subscribe}
        for key, at in used.items():
            producer = key if key in definition.contracts else key.rpartition(".")[0]
            if producer in definition.contracts and producer not in (*tagged, *definition.damaged):
                version = f"at {envers[producer].ref}" if producer in envers else "the working tree"
                name = plain_name(producer)
                yield refusal(
                    consumer, f"{name} is {version}", f"add `--with {name}@TAG`, give {name} a `source.ref`", at
                )

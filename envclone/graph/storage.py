"""Whether a service stores data, as far as its contract and its Compose file tell."""

import re

from envclone.model.container import Mount
from envclone.model.contract import Contract
from envclone.model.references import references_in

# As images and programs are named: postgres, redis-server, cp-kafka, mongod.
STORE = re.compile(
    r"(?<![a-z])(postgres(ql)?|postgis|pgvector|timescaledb|cockroach(db)?|mysqld?|mariadbd?|percona|mssql|sqlservr"
    r"|oracle|mongo(d|db)?|couch(db|base)|cassandra|scylla(db)?|neo4j|clickhouse|influx(d|db)|redis|valkey|keydb"
    r"|etcd|consul|zookeeper|vault|elasticsearch|opensearch|solr|meilisearch|qdrant|weaviate|milvus|kafka|redpanda"
    r"|rabbitmq|activemq|pulsar|minio|localstack|dynamodb)(?![a-z])"
    r"(?![-_](cli|commander|dashboards|exporter|express|insight|ui)\b)"
)
STORE_PORTS = frozenset((1433, 1521, 2379, 3306, 5432, 5672, 6379, 9042, 9092, 9200, 26257, 27017))
DATA_FOLDER = re.compile(r"^/var/lib/|/(data|db|pgdata|storage|uploads)(/|$)")


def stores_data(contract: Contract) -> bool:
    run, compose = contract.run, contract.compose
    if run is None:
        return False
    if any("self.data" in references_in(text) for _, text in contract.texts_and_values()):
        return True
    if compose and any(map(_holds_data, compose.mounts)):
        return True
    if any(product.port in STORE_PORTS for product in contract.provides.values()):
        return True
    images = (run.image, compose.image if compose else None)
    names = [*(image.rpartition("/")[2].partition(":")[0] for image in images if image), *_programs(run.command)]
    if compose:
        names += [*_programs(compose.entrypoint), *_programs(compose.command)]
        names += [(compose.image or "").rpartition("/")[0]]  # As in mssql/server.
    return any(STORE.search(name.lower()) for name in names)


def may_hold_data(volume_target: str) -> bool:
    return not volume_target.rstrip("/").endswith("/node_modules")


def _holds_data(mount: Mount) -> bool:
    """Most bind mounts are source code or settings."""
    is_data = mount.kind == "volume" or (mount.kind == "bind" and bool(DATA_FOLDER.search(mount.target)))
    return is_data and not mount.read_only and may_hold_data(mount.target)


def _programs(command: str | tuple[str, ...] | None) -> list[str]:
    """The first word of each step, since an argument such as redis://cache names another service."""
    words = (command,) if isinstance(command, str) else command or ()
    scripts = [word for before, word in zip(("-c", *words), words, strict=False) if before == "-c"]
    steps = (step.split() for script in scripts for step in re.split(r"[;&|\n]|\bexec\b", script))
    return [step[0].rpartition("/")[2] for step in steps if step]

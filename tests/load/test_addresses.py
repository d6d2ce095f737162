"""Which words of a Compose service's settings are other services' addresses."""

import pytest

from envclone.load.addresses import AddressBook
from envclone.model.container import Attachment, Container
from envclone.model.errors import Location

HERE = Location("compose.yaml")
OTHERS = {
    "db": Container(HERE, container_name="app-db", networks={"default": Attachment(aliases=("store",))}),
    "postgres": Container(HERE),
    "cache": Container(HERE, options={"hostname": "memory"}),
    "far": Container(HERE, networks={"other": Attachment()}),
}
SETTINGS = {
    "a URL": ({"A": "http://db:81/x"}, "db:81"),
    "a scheme's own port": ({"A": "postgresql+asyncpg://u:p@db/x"}, "db:5432"),
    "JDBC": ({"A": "jdbc:postgresql://db/x"}, "db:5432"),
    "an unknown scheme": ({"A": "thing://db"}, "db:None"),
    "a host with a port": ({"A": "db:81"}, "db:81"),
    "a list": ({"BROKERS": "db:1, cache:2"}, "db:1 cache:2"),
    "a list without ports": ({"NODES": '["db", "cache"]'}, "db:None cache:None"),
    "a host and its port variable": ({"DB_HOST": "db", "DB_PORT": "81"}, "db:81"),
    "a connection string": ({"A": "Server=db;Database=cache"}, "db:None"),
    "Go's DSN": ({"A": "user:word@tcp(db:3306)/cache"}, "db:3306"),
    "other names, in any case": ({"A": "STORE:1 app-db:2 memory:3 linked:4"}, "db:1 db:2 cache:3 cache:4"),
    "not a scheme, user, password or path": ({"A": "postgres://postgres:postgres@db/postgres"}, "db:5432"),
    "not a password of digits": ({"A": "amqp://cache:1234@db"}, "db:5672"),
    "not a plain word": ({"POSTGRES_USER": "postgres", "DRIVER": "cache"}, ""),
    "not a part of a longer name": ({"A": "http://db.example.test http://my-db:1 http://x.db:1"}, ""),
    "not a path": ({"A": "/var/db:80", "URL": "http://x.test/db"}, ""),
    "not itself": ({"A": "http://web:80"}, ""),
    "not a service on another network": ({"A": "http://far:80"}, ""),
    "not a variable that is unset": ({"DB_HOST": None}, ""),
}
COMMANDS = {
    "psql -h db -U postgres": "db:None",
    "serve --redis-host=cache": "cache:None",
    "./wait-for db:5432 -- serve": "db:5432",
    "flask db upgrade": "",
    "postgres -c fsync=off": "",
}


def found(**keys):
    services = OTHERS | {"web": Container(HERE, links={"linked": "cache"}, **keys)}
    return " ".join(f"{mention.service}:{mention.port}" for mention in AddressBook(services).mentions("web"))


@pytest.mark.parametrize(("environment", "addresses"), SETTINGS.values(), ids=SETTINGS)
def test_in_the_environment(environment, addresses):
    assert found(environment=environment) == addresses


@pytest.mark.parametrize(("command", "addresses"), COMMANDS.items())
def test_in_a_command(command, addresses):
    assert found(command=tuple(command.split())) == addresses

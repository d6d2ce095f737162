import pytest


@pytest.fixture
def shop(project):
    """web -> stock (two replicas) -> db (stores data), and mail, which has nothing to do with them."""
    project.service("web", calls="stock", owner="web-team", labels={"region": "eu"})
    project.service("stock", calls="db", owner="stock-team", run={"replicas": 2})
    project.service("db", owner="data-team", run={"env": {"FOLDER": "${self.data}"}})
    project.service("mail", owner="mail-team")
    return project

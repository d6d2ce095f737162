"""Small projects for a cluster."""

from tests.support.agents import AGENT_ANYWHERE, ask
from tests.support.cluster import SETTINGS
from tests.support.docker import Images

API = {"api": {"protocol": "http", "ready": "/"}}


def agent(project, name, run=(), **keys):
    run = {"image": Images.python, "command": AGENT_ANYWHERE, **dict(run)}
    project.contract(name, source=False, run=run, **{"provides": API} | keys)


def pair(project):
    agent(project, "stock")
    agent(project, "orders", consumes={"stock.api": {"env": "STOCK_URL"}})


def call_stock(clone):
    return ask(clone.url("orders"), "fetch", url="http://stock:8000/").get("status")


def settle(project, policy=None, **kubernetes):
    settings = {key: value for key, value in (SETTINGS | kubernetes).items() if value is not None}
    project.write("envclone.yaml", {"runtime": "kubernetes", "kubernetes": settings, "policy": policy})

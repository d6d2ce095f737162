"""One system on each runtime: web -> orders <-> stock, of which stock has two replicas, and a queue for mailer."""

import pytest

from tests.support.agents import AGENT_ANYWHERE, shared_clone
from tests.support.projects import ProjectFolder

API = {"api": {"protocol": "http", "port": 8000, "ready": "/"}}
QUEUES = {"placed": {"aws": "sqs:queue", "env": "PLACED"}, "other": {"aws": "sqs:queue", "env": "OTHER"}}


def write_shop(project, runtime, image="unused"):
    def service(name, uses, provides=API, replicas=1, **keys):
        run = {"command": AGENT_ANYWHERE, "replicas": replicas}
        if runtime == "docker":
            run |= {"image": image, "command": [*AGENT_ANYWHERE[:4], "0.0.0.0", "8000", "5353/udp"]}
        consumes = {product: {"env": product.replace(".api", "").rpartition(".")[2].upper()} for product in uses}
        project.contract(name, run=run, provides=provides, consumes=consumes, **keys)

    project.write("envclone.yaml", {"runtime": runtime})
    service("web", ["orders.api", "stock.api"], labels={"region": "us"})
    service("orders", ["stock.api"], API | QUEUES, labels={"region": "eu"})
    service("stock", ["orders.api"], replicas=2, labels={"region": "eu"})
    service("mailer", ["orders.placed"])


@pytest.fixture(scope="package", params=["process", pytest.param("docker", marks=pytest.mark.soak)])
def runtime(request):
    return request.param


@pytest.fixture(scope="package")
def shop(request, runtime, tmp_path_factory):
    project, is_docker = ProjectFolder(tmp_path_factory.mktemp("targets") / "project"), runtime == "docker"
    write_shop(project, runtime, is_docker and request.getfixturevalue("images").python)
    with shared_clone(project, request.getfixturevalue("docker_api") if is_docker else None) as shared:
        yield shared

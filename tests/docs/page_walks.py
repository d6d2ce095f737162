"""The commands, programs and samples of the look-up pages, and of the examples."""

import json
from datetime import date

from tests.docs.guide_walks import MCP_CLIENT, localstack
from tests.docs.projects import (
    COMMIT,
    agent_with_tools,
    api,
    careless_shop,
    cast,
    copy_of,
    counted,
    events,
    message,
    postgres,
    priced,
    production,
    replayed_prices,
    shop,
    shop_with_a_database,
    site,
    small_shop,
)
from tests.docs.steps import Do, Have, Run, Save, Shows, Walk
from tests.support.cluster import SETTINGS

UP = Do("envclone up --name mine")
TRIAL = Do("envclone trial")
REFUTED = Do("envclone trial experiments/known-bugs/double-charge.yaml", 1)
A_CODE = r"^\w{4}-\w{4}-\w{4}$"
PROJECT = "import envclone, httpx\nproject = envclone.Project.load('.')\n"
USE_THE_CLONE = 'eval "$(envclone env mine)"; curl -fs "$ENVCLONE_ORDERS_API_URL"/call?path={/items,/prices/7}'


def script(path, text):
    return Have(lambda folder: folder.write(path, f"#!/bin/sh\n{text}\n").chmod(0o755))


def sample_of_compat(page, files, *phrases, arguments=None):
    command = f"envclone compat {arguments or ' '.join(files)}"
    return Walk(page, Have(files), Do(command, 1), *map(Shows, phrases))


def on_a_cluster(request):
    request.getfixturevalue("cluster")
    return {}


def in_a_pod(folder):
    site(folder)
    folder.write("envclone.yaml", {"runtime": "kubernetes", "kubernetes": SETTINGS})
    folder.experiment("slow-stock", workload={"target": "web.80", "count": 3})


def serving(name, **keys):
    return Have(lambda folder: folder.service(name, **keys))


def stock_with(schema):
    provides = {"api": {"protocol": "http", "ready": "/", "schema": "contracts/schemas/stock.openapi.yaml"}}
    return Have({"contracts/schemas/stock.openapi.yaml": schema}), serving("stock", provides=provides)


SCHEMA_WALKS = [
    sample_of_compat(
        "docs/asyncapi.md",
        {"v1.yaml": events("integer"), "v2.yaml": events("number")},
        "the sender may send",
        '"channel"',
    ),
    Walk(
        "docs/asyncapi.md",
        Have({"client.yaml": events("number", "receive"), "server.yaml": events("integer")}),
        Do("envclone compat client.yaml server.yaml", 1),
        Save("x-envclone-view", "view.yaml"),
        Do("cat view.yaml >> client.yaml && envclone compat client.yaml server.yaml"),
    ),
    sample_of_compat("docs/avro.md", {"v2.avsc": json.dumps(priced(2)), "v1.avsc": json.dumps(priced(3))}, "$.total"),
    Walk(
        "docs/commands.md",
        Have({"number.json": message(n={"type": "number"})}),
        Have({"models.py": "from pydantic import BaseModel\n\nclass Count(BaseModel):\n    n: int\n"}),
        Run("envclone compat", exits={"compat": 1}),
    ),
    sample_of_compat(
        "docs/json-schema.md",
        {"sent.yaml": message(n={"type": "integer"}), "read.yaml": message(n={"type": "integer", "minimum": 1})},
        "$.n:",
    ),
    Walk(
        "docs/openapi.md",
        Save("openapi: 3.1.0", "used.yaml"),
        Have({"orders.yaml": api("/orders/{id}", {"type": "object", "properties": {"total": {"type": "integer"}}})}),
        Do("envclone compat used.yaml orders.yaml", 1),
        Shows("$.total"),
        Shows('"request"'),
    ),
    sample_of_compat(
        "docs/protobuf.md", {"used.proto": counted("int32"), "stock.proto": counted("int64")}, "reply, shop", '"call"'
    ),
    Walk(
        "docs/sql.md",
        Have(
            {
                "queries.sql": "SELECT qty FROM orders;",
                "db/migrations/1_orders.sql": "CREATE TABLE orders (qty int);",
                "db/migrations/7_names.sql": "ALTER TABLE orders RENAME COLUMN qty TO quantity;",
            }
        ),
        Run("envclone compat", exits={"compat": 1}),
        Shows("has no column"),
    ),
    Walk(
        "docs/proof.md",
        Have({"sent.json": message(n={"type": "integer"}), "read.json": message(n={"type": "integer"})}),
        Have(
            cast(
                orders={"owner": "checkout", "provides": {"placed": {"aws": "sqs:queue", "schema": "sent.json"}}},
                mailer={"owner": "growth", "consumes": {"orders.placed": {"expects": "read.json"}}},
            )
        ),
        Do(f"{COMMIT} && git update-ref refs/remotes/origin/main HEAD"),
        Have({"sent.json": message(n={"type": "string"})}),
        Run("--against", exits={"check": 1}),
        Shows("Blast radius"),
    ),
]

CLONE_WALKS = [
    Walk(
        "docs/candidates.md",
        Have(small_shop),
        Save("project.pool", "../pool.py", before=f"{PROJECT}cases = [{{}}] * 3\n"),
        Do("python ../pool.py"),
    ),
    Walk(
        "docs/commits.md",
        Have(small_shop),
        Do(f"{COMMIT} && git switch --quiet --create feature/cart && echo >> stock/service.py && git add ."),
        Run(
            "hook install",
            then={
                "envclone: create": "until envclone env feature/cart; do sleep 0.2; done",
                "envclone: delete": "while envclone ls | grep feature/cart; do sleep 0.2; done",
            },
        ),
        Do('test "$ENVCLONE_CLONE" = feature/cart'),
    ),
    Walk("docs/docker.md", Have(site), Run("envclone exec"), containers=True),
    Walk(
        "docs/envers.md",
        Have(small_shop),
        serving("payments"),
        Do(f"{COMMIT} && git tag v1 && git tag v2 && git log --format='commit %H'"),
        Run("orders@v1", exits={"# refused": 2}, copied={"e9fff3e": r"^commit (\w{7})"}),
        Save("service: audit", "contracts/audit.yaml"),
        Do("envclone graph audit | grep stock@v2"),
        Do("git clone --quiet --bare . ../stock.git"),
        Save("source: {git:", "contracts/stock.yaml"),
        Do("envclone check"),
        swaps=lambda request: {"https://x:${env.GIT_TOKEN}@git.example.com/shop": ".."},
    ),
    Walk(
        "docs/kubernetes.md",
        Have(in_a_pod),
        Run("envclone up"),
        containers=True,
        swaps=on_a_cluster,
    ),
    Walk(
        "docs/learning.md",
        Have(small_shop),
        *stock_with(api("/items", message())),
        Run("init --from", then={"envclone up": USE_THE_CLONE}),
        Shows("wrote contracts"),
        needs=("curl",),
    ),
    Walk(
        "docs/localstack.md",
        Have(small_shop),
        Run("ENVCLONE_CLOUD="),
        swaps=localstack,
    ),
    Walk(
        "docs/localstack.md",
        Save("awslocal", "localstack/ready.d/mail.sh"),
        Have({"contracts/a.yaml": "{service: a, provides: {mail: {aws: 'sqs:queue', name: mail, existing: true}}}"}),
        Do("envclone run -- true"),
        needs=("aws",),
    ),
    Walk(
        "docs/models.md",
        Have(agent_with_tools),
        Save("service: tools", "contracts/tools.yaml"),
        Save(
            "StdioServerParameters",
            "agent.py",
            before="import os\nfrom mcp import Client, StdioServerParameters\n",
        ),
        UP,
        Do(
            'envclone exec mine agent -- python -c "import ast, asyncio; '
            "asyncio.run(eval(compile(open('agent.py').read(), 'agent.py', 'exec', ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)))\""
        ),
        Do("envclone logs mine tools | grep 'searched for tides'"),
    ),
    Walk(
        "docs/pytest.md",
        Have(shop),
        Do(COMMIT),
        Save("def test_", "test_shown.py"),
        Save("envclone_options", "options.py", before="import httpx, pytest\n"),
        Save("envclone_seed", "conftest.py", before="from options import *\n"),
        Do("pytest --quiet -p no:cacheprovider test_shown.py"),
    ),
    Walk("docs/python.md", Have(shop), Save("Project.load", "../shown.py"), Do("python ../shown.py")),
    Walk(
        "docs/snapshots.md",
        Have(small_shop),
        Have({"orders/seed.py": "print('seeded')"}),
        script("migrate", 'test -n "$ENVCLONE_ORDERS_API_URL"'),
        Run("envclone snapshot"),
        script("model-a", """echo '{"customer": "ann", "orders": 2}'"""),
        script("model-b", """echo '{"orders": 2, "customer": "ann"}'"""),
        script("model-c", """echo '{"customer": "ann", "orders": 3}'"""),
        Run("--each"),
        Do("envclone snapshots rm seeded"),
        Save(
            "clone.snapshot",
            "../shown.py",
            before=f"{PROJECT}seed = break_things = lambda clone: httpx.get(clone.url('orders')).raise_for_status()\n",
            after="assert result.verdict == 'held'\n",
        ),
        Do("python ../shown.py"),
    ),
]

FAULT_WALKS = [
    Walk(
        "docs/fault-plugins.md",
        Have(small_shop),
        Save("entry-points", "../pyproject.toml"),
        Save("class Lockout", "../site/acme_faults.py"),
        # What an installer makes of that table.
        Have({"../site/acme-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1\n"}),
        Do("""sed 's/project.entry-points.//; s/"//g' ../pyproject.toml > ../site/acme-1.dist-info/entry_points.txt"""),
        Do('export PYTHONPATH="$PWD/../site"'),
        UP,
        Do("envclone fault add mine lockout 'workload -> orders' && envclone fault add mine read-only stock folder=."),
        Do('eval "$(envclone env mine)"; curl -si -d "" "$ENVCLONE_ORDERS_API_URL" | grep "HTTP/1.1 423"'),
        Do("envclone exec mine stock -- ls -ld . | grep ^dr-x"),
        needs=("curl",),
    ),
    Walk("docs/live-faults.md", Have(small_shop), Run("fault add")),
    Walk("docs/schedules.md", Have(small_shop), UP, Run("fault add")),
    Walk(
        "docs/service-faults.md",
        Have(postgres),
        Do("envclone up --name dev"),
        Run("fault add dev rotate"),
        containers=True,
    ),
    Walk(
        "docs/mcp.md",
        Have(small_shop),
        UP,
        Save("mcpServers", "../client.json"),
        Have({"../calls": '→ down {"clone": "mine"}'}),
        Do(f"{MCP_CLIENT} ../client.json ../calls"),
        Shows("not-owner"),
        Run("envclone approve", typed={"approve": "yes\n"}),
        swaps=lambda request: {"/path/to/project": "."},
    ),
    Walk(
        "docs/policy.md",
        Have(shop_with_a_database),
        Run("journal --due"),
        Do("mv experiments/kill-db.yaml ."),
        Have({"envclone.yaml": {"policy": {"preflight": [{"ask": "Is anyone deploying?", "want": "no"}]}}}),
        Run("--answer"),
        Do("mv kill-db.yaml experiments"),
        Have({"envclone.yaml": "{name: shop, policy: {approve: [red], notify: {command: cat >> ../notices}}}"}),
        UP,
        Run(
            "envclone approve", typed={"approve": "yes\n"}, copied={"7KQ2-M9XD-4T1B": A_CODE, "0WN5-HC3R-8ZPA": A_CODE}
        ),
        Do("cat ../notices"),
        Shows('"event"'),
    ),
]

TRIAL_WALKS = [
    Walk(
        "docs/ci.md",
        Have(small_shop),
        Do(f"{COMMIT} && git branch release && git clone --quiet . ../checkout && cd ../checkout"),
        Do("git switch --quiet --create topic && echo >> stock/service.py"),
        Run("--base"),
        Save("JOURNAL", "../job.sh"),
        Do("git stash --quiet --include-untracked && export JOURNAL=../journal.jsonl && sh ../job.sh && sh ../job.sh"),
        Do('grep slow-stock "$JOURNAL"'),
    ),
    Walk(
        "docs/ci.md",
        Save("OWNER/envclone", "action.yml"),
        Save("upload-sarif", "contracts.yml"),
        Do("actionlint action.yml contracts.yml"),
        Save("include:", "gitlab.yml"),
        Do("check-jsonschema --builtin-schema vendor.gitlab-ci gitlab.yml"),
        needs=("actionlint", "check-jsonschema"),
    ),
    Walk(
        "docs/compare.md",
        Have(shop),
        Have(copy_of("examples/candidates")),
        # The fewest requests that can hold, since there are 28 trials.
        Do("sed -i.old 's/count: 100/count: 60/' experiments/known-bugs/double-charge.yaml"),
        Run("envclone compare"),
        Shows("WINNER"),
    ),
    Walk(
        "docs/external.md",
        Save("replay: recordings/payments.har}", "contracts/payments.yaml"),
        Have(replayed_prices),
        Do("envclone trial", 3),
        Shows("has no entry"),
    ),
    Walk(
        "docs/fidelity.md",
        Have(small_shop),
        Have(production),
        Run("prod.yaml", exits={"drift": 1}),
        Run("traces.json", exits={"drift": 1}),
    ),
    Walk(
        "docs/fidelity.md",
        Have(shop),
        Do("sed -i.old 's/orders -> stock, delay: 300ms/orders -> aws, delay: 1ms/' experiments/slow-stock.yaml"),
        TRIAL,
        Shows("stand-in"),
    ),
    Walk("docs/traffic.md", Have(careless_shop), TRIAL, Shows("undeclared")),
    Walk(
        "docs/findings.md",
        Have(small_shop),
        REFUTED,
        Run("NOT GRADUATED", exits={"graduate": 1}),
        Run("findings show", exits={"graduate": 3}),
        swaps=lambda request: {"2031-": f"{date.today().year + 1}-"},
    ),
    Walk(
        "docs/journal.md",
        Have(small_shop),
        TRIAL,
        Do("envclone journal export from-ci.jsonl && cp from-ci.jsonl from-laptop.jsonl"),
        Run("journal note", copied={"8157e9": r"Noted on the trial (\w{6})"}),
    ),
    Walk(
        "docs/report.md",
        Have(small_shop),
        TRIAL,
        REFUTED,
        Run("envclone report", copied={"3f9a": r"^ +held +([0-9a-f]{6})", "81c0": r"^ +refuted +([0-9a-f]{6})"}),
    ),
]

EXAMPLE_WALKS = [
    Walk(
        "examples/compose/README.md",
        Have(copy_of("examples/compose")),
        Run("export PYTHON_IMAGE"),
        Run("cd examples", copied={"ADDRESS": r"nginx\.80 +(http\S+)"}),
        needs=("curl",),
        containers=True,
    ),
    Walk(
        "examples/real-servers/README.md",
        Have(copy_of("examples/real-servers")),
        Run("cd examples", exits={"known-limits": 1}),
        needs=("nginx", "redis-server", "redis-cli", "redis-benchmark", "gunicorn"),
    ),
]

PAGE_WALKS = [*SCHEMA_WALKS, *CLONE_WALKS, *FAULT_WALKS, *TRIAL_WALKS, *EXAMPLE_WALKS]

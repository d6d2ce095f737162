"""The README and the guides, each from top to bottom."""

from pathlib import Path

from tests.docs.projects import shop, site
from tests.docs.steps import Do, Edit, Have, Run, Save, Shows, Walk

MCP_CLIENT = f'python "{Path(__file__).with_name("mcp_client.py")}"'
REFUTED = {"trial experiments/known-bugs/": 1}


def localstack(request):
    return {"http://127.0.0.1:4566": request.getfixturevalue("localstack")}


README = Walk("README.md", Run("init --example", exits=REFUTED), Shows("REFUTED"))

GUIDE_WALKS = [
    Walk(
        "README.md",
        Have(shop),
        Do("mv contracts/schemas/* . && sed -i.old 's|contracts/schemas/||' contracts/*.yaml && rm contracts/*.old"),
        Do("sed -i.old 's/order, sku, cents]/order, sku]/' stock.openapi.yaml && envclone check", 1),
        Shows("is incompatible"),
    ),
    Walk(
        "docs/guides/developer.md",
        Run("init --example"),
        Run("envclone env mine"),
        Run("fault add"),
        Save("hypothesis: No order", "experiments/known-bugs/double-charge.yaml"),
        Run("REFUTED", exits=REFUTED),
        Run("findings assign"),
        Edit("Idempotency-Key", "services/orders/app.py"),
        Run("git mv"),
        Run("envclone: create"),
        needs=("curl",),
    ),
    Walk(
        "docs/guides/developer.md",
        Have(site),
        Run("graph --observed"),
        Save("# experiments/slow-db.yaml", "experiments/slow-db.yaml"),
        Run("HELD  experiments/slow-db.yaml"),
        containers=True,
    ),
    Walk(
        "docs/guides/agent.md",
        Run("init --example"),
        Save("mcpServers", "../client.json"),
        Save("→ up", "../calls"),
        Do("envclone up stock --name yours"),
        Do(f"{MCP_CLIENT} ../client.json ../calls"),
        Shows("→ up"),
        Do("envclone down yours"),
        Run("trial.json", exits={"stok": 2}),
        Save("seeded.fork()", "../fork.py"),
        Do("python ../fork.py"),
        Shows("orders: 2"),
        swaps=lambda request: {"/path/to/shop": "."},
    ),
    Walk(
        "docs/guides/agent.md",
        Have(shop),
        Save("difflib", "../compare.py"),
        Do("python ../compare.py"),
        Shows("winner: per-order"),
    ),
    Walk("docs/guides/agent.md", Have(shop), Run("envclone explore", exits={"explore": 1})),
    Walk(
        "docs/guides/ci.md",
        Run("init --example"),
        Run("ENVCLONE_CLOUD="),
        Edit("required:", "contracts/schemas/stock.openapi.yaml"),
        Run("no-price", exits={"envclone ci": 1}),
        Edit("timeout=", "services/orders/app.py"),
        Run("impatient", exits={"envclone ci": 1}),
        Do("grep '<failure' ../envclone.xml && grep slow-stock ../envclone.md"),
        Run("envclone report"),
        Do('export ENVCLONE_HOME="$PWD/../at-home"'),
        Run("journal import"),
        swaps=localstack,
    ),
    Walk(
        "docs/guides/ci.md",
        Save("runs-on:", "workflow.yml"),
        Do("actionlint workflow.yml"),
        needs=("actionlint",),
    ),
]

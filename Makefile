# Every target sets up what it needs in .venv. `make demo` needs only Python 3.11+, git and make.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# `make demo RUNTIME=docker` runs the shop in containers.
RUNTIME ?= process
IMAGES := PYTHON=$(BIN)/python scripts/make-images.sh
TRIAL := $(if $(filter docker,$(RUNTIME)),PYTHON=$(BIN)/python scripts/with-python-image.sh )$(BIN)/envclone trial$(if $(filter-out process,$(RUNTIME)), --runtime $(RUNTIME))
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo demo-pulumi tools test soak lint bench schemas reference pin clean

demo: $(VENV)/.base
	$(BIN)/envclone check
	@echo
	$(TRIAL) experiments/slow-stock.yaml
	@echo
	@echo "The shop has a known bug, so this one is refuted, with exit code 1."
	$(TRIAL) experiments/known-bugs/double-charge.yaml; test $$? -eq 1
	@echo
	$(BIN)/envclone ls

demo-pulumi: $(VENV)/.pulumi
	scripts/install-pulumi.sh $(VENV)
	$(BIN)/envclone -C stacks/shop check
	@echo
	$(BIN)/envclone -C stacks/shop trial
	@echo
	$(BIN)/envclone -C stacks/shop ls

# What the tests run besides Python.
tools: $(VENV)/.dev
	scripts/install-servers.sh
	-scripts/install-pulumi.sh $(VENV)
	$(BIN)/python -c 'import grpc_tools' 2>/dev/null || scripts/install-protoc.sh $(VENV)
	$(IMAGES)

test: tools
	$(BIN)/pytest --numprocesses 2 --dist loadfile

soak: tools
	scripts/install-servers.sh zsh:zsh fish:fish aws:awscli
	-scripts/install-linters.sh $(VENV)
	-scripts/install-protoc.sh $(VENV)
	-scripts/install-chromium.sh
	$(BIN)/pytest -m soak

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY="cycle hub"` runs just those.
bench: $(VENV)/.dev
	scripts/install-servers.sh
	$(IMAGES) python redis
	$(BIN)/python -m benchmarks $(ONLY)
ifndef ONLY
	$(BIN)/pytest --quiet -s -m 'soak or not soak' tests/trials/test_false_held.py
	$(BIN)/pytest --verbose -s -k 'equals or real_lead' tests/trials/test_comparing.py
endif

schemas: $(VENV)/.base
	$(BIN)/python -m envclone.load.json_schemas schemas

reference: $(VENV)/.dev
	$(BIN)/python scripts/write_reference.py

# No one version of these has wheels for every Python, or suits httpbin on each.
pin: $(VENV)/.dev
	$(BIN)/python -m pip freeze --exclude-editable --exclude greenlet --exclude numpy --exclude scipy > constraints.txt

clean:
	rm -rf $(VENV) dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	scripts/make-venv.sh "$(PYTHON)" $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.pulumi: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[pulumi]'
	@touch $@ $(VENV)/.base

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[all,dev]'
	@touch $@ $(VENV)/.base

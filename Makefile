# Every target does its own set-up. It needs only Python, pip, make and git.

PYTHON ?= python3
UV_VERSION := 0.13.15
BIN := .venv/bin
# Most tests wait on a browser, so three keep two cores busy.
WORKERS ?= 3
# The tests start hundreds of servers, and each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

# Stamps live inside what they stand for, so deleting a folder makes it again.
UV := .tools/.uv-$(UV_VERSION)
VENV := .venv/.synced
NODE_MODULES := node_modules/.installed
ZOO := tests/apps/widget_zoo

PRETTIER := node_modules/.bin/prettier --log-level warn --print-width 120 "{src,examples}/**/*.{js,ts,css}" "scripts/*.mjs" "$(ZOO)/**/*.jsx"

.PHONY: help demo unit test test-long test-all test-cluster lint format bundle recordings docs capabilities bench
.PHONY: browser bubblewrap gvisor certutil display node node-modules new-node model cluster widget-zoo
# Two package managers at once would fight over apt's lock.
.NOTPARALLEL:

help:
	@echo 'make demo             take a small shop through a real MCP client'
	@echo 'make unit             run the tests that need no browser, in seconds'
	@echo 'make test             run the quicker tests; ARGS="-k table" goes to pytest, and only what those need is set up'
	@echo 'make test-long        run the slow tests, which make test leaves out'
	@echo 'make test-all         run the tests of both, in one run'
	@echo 'make test-cluster     run the tests that need a Kubernetes control plane, on Linux; takes ARGS too'
	@echo 'make lint             check style, types, import layers and the tool reference'
	@echo 'make format           format the Python and the JavaScript'
	@echo 'make bundle           build the page scripts again, after you edit one'
	@echo 'make recordings       record the pages of the unit tests again, after you change the walker'
	@echo 'make docs             write the tool reference again'
	@echo 'make capabilities     run the gauntlet on each engine, and write the table of results again'
	@echo 'make packages         build the MCP Bundle; ARGS="--repository OWNER/NAME" adds the server.json for it'
	@echo 'make check-packages   check the bundle and the Claude Code plugin with the validators of their makers'
	@echo 'make bench PAGES=DIR  measure Tabyard beside its peers on a folder of pages'

demo: browser
	$(BIN)/tabyard demo

# Only the files that hold unit tests are named, since importing all the others would double the time.
unit: $(VENV)
	@$(BIN)/python -m pytest -q -m unit $$(grep -rl --include='test_*.py' pytest.mark.unit tests) $(ARGS)

test: MARKS := not long or smoke or unit
test-long: MARKS := long
test-all: MARKS :=
test test-long test-all: SELECTION = --ignore tests/interfaces/cluster -m "$(MARKS)" $(ARGS)
test test-long test-all: browser bubblewrap
	$(BIN)/python -m tests.support.install_needs $(SELECTION)
	$(BIN)/python -m pytest -n $(WORKERS) --dist loadfile $(SELECTION)

test-cluster: browser cluster
	sh tests/interfaces/cluster/rig/isolated.sh $(BIN)/python -m pytest tests/interfaces/cluster $(ARGS)

lint: $(VENV) $(NODE_MODULES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --platform linux --cache-dir .mypy_cache/linux
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/lint-imports
	$(PRETTIER) --check
	node_modules/.bin/tsc -p tsconfig.json
	node_modules/.bin/tsc -p tsconfig.no_layout.json
	node_modules/.bin/tsc -p tsconfig.console.json
	node scripts/bundle.mjs --check
	$(BIN)/python scripts/tool_reference.py --check

format: $(VENV) $(NODE_MODULES)
	$(BIN)/ruff check --fix --exit-zero --quiet .
	$(BIN)/ruff format .
	$(PRETTIER) --write
	node scripts/bundle.mjs

bundle: $(NODE_MODULES)
	node scripts/bundle.mjs

recordings: browser
	$(BIN)/python -m tests.recorded_pages.record

docs: $(VENV)
	$(BIN)/python scripts/tool_reference.py

capabilities: browser bubblewrap
	$(BIN)/python scripts/capabilities.py

.PHONY: packages check-packages
packages:
	$(PYTHON) scripts/build_packages.py $(ARGS)

# Not in `make lint`, since Claude Code is a large download.
check-packages: node
	npx --yes @anthropic-ai/mcpb@2.1.2 validate deploy/mcp/manifest.json
	npx --yes @anthropic-ai/claude-code@2.1.358 plugin validate .claude-plugin/plugin.json
	npx --yes @anthropic-ai/claude-code@2.1.358 plugin validate .claude-plugin/marketplace.json

bench: browser bubblewrap gvisor certutil $(NODE_MODULES) widget-zoo
	$(BIN)/python -m benchmarks $(if $(PAGES),--pages "$(PAGES)") $(ARGS)

$(UV):
	$(PYTHON) -m pip install --quiet --upgrade --target .tools uv==$(UV_VERSION)
	@touch $@

$(VENV): $(UV) pyproject.toml uv.lock
	.tools/bin/uv sync --locked
	@touch $@

$(NODE_MODULES): package.json package-lock.json | node
	npm ci --include=dev --ignore-scripts --no-audit --no-fund
	@touch $@

$(ZOO)/node_modules/.installed: $(ZOO)/package.json $(ZOO)/package-lock.json | node
	cd $(ZOO) && npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

# These have no stamp: they install outside the checkout, where a stamp could outlive them.
# Each returns at once when there is nothing to do.
browser: $(VENV)
	$(BIN)/tabyard install

# The semantic extra's, so that no test reaches the hub.
model: $(VENV)
	@$(BIN)/python -c 'from tabyard.features.intent.resolve import embeddings; from tabyard.core.settings import SEMANTIC_MODEL as name; embeddings.fetch(name)'

node:
	@sh scripts/ensure-commands.sh node:nodejs npm:npm

node-modules: $(NODE_MODULES)

widget-zoo: $(ZOO)/node_modules/.installed

# The default sandbox on Linux.
bubblewrap:
	@[ "$$(uname)" != Linux ] || sh scripts/ensure-commands.sh bwrap:bubblewrap /usr/bin/python3:python3

gvisor:
	@[ "$$(uname)" != Linux ] || sh scripts/ensure-commands.sh runsc:runsc

# It makes the browser trust a test's own certificate authority.
certutil:
	@[ "$$(uname)" != Linux ] || sh scripts/ensure-commands.sh certutil:libnss3-tools

# The headed tests need a full browser and, on Linux, a screen and a keyboard.
display:
	@[ "$$(uname)" != Linux ] || sh scripts/ensure-commands.sh chromium:chromium Xvfb:xvfb xauth:xauth xdotool:xdotool

# The MCP conformance suite and the tests' OAuth issuer need a newer Node than Debian's.
new-node: $(NODE_MODULES)
	@sh scripts/ensure-node.sh 22 "$(CURDIR)/.tools/node"

# The test kubelet runs each pod in bubblewrap.
cluster:
	@sh scripts/ensure-commands.sh bwrap:bubblewrap unshare:util-linux setpriv:util-linux ip:iproute2
	@sh scripts/ensure-cluster.sh "$(CURDIR)/.tools/cluster"

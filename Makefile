PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo start test lint bench bench-year

demo: $(VENV)/.has-core
	@$(BIN)/odograph demo $(if $(ROADS),--roads "$(ROADS)") $(if $(TRACES),--traces "$(TRACES)")

start: $(VENV)/.has-core
	@echo 'The odograph command is $(abspath $(BIN))/odograph'
	@exec $(BIN)/odograph serve $(if $(PORT),--port $(PORT)) $(if $(DATA_DIR),--data-dir "$(DATA_DIR)")

test: $(VENV)/.has-dev
	$(BIN)/python -m compileall -q app odograph workers
	$(BIN)/odograph compile
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: $(VENV)/.has-dev node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# The peers have wheels from Python 3.12, so benchmarks get an environment of their own.
bench:
	@python=$$(benchmarks/find-python $(PYTHON)) && $(MAKE) --no-print-directory .venv-bench/.has-bench VENV=.venv-bench \
		PYTHON="$$python"
	.venv-bench/bin/python -m benchmarks $(ONLY)

# 100 million fixes. It needs about 15 GB in TMPDIR.
bench-year:
	@$(MAKE) --no-print-directory bench ONLY=year

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("odograph needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

# uv is quicker, but only pip reads pip's settings, such as a mirror. Without bytecode, which uv
# skips by default, a command takes seconds to start wherever Python may not write it.
$(VENV)/.has-%: WANTED = --quiet --editable '.$(if $(filter core,$*),,[$*])'
$(VENV)/.has-%: pyproject.toml | $(BIN)/uv
	@echo 'Installing odograph into $(VENV)'
	@UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --compile-bytecode --python $(BIN)/python $(WANTED) \
		|| $(BIN)/python -m pip install $(WANTED)
	@touch $@

PYTHON ?= python3
BIN := .venv/bin
ON_CPU := CUDA_VISIBLE_DEVICES=

.PHONY: install demo test lint test-browser test-deepspeed test-gpu test-vllm test-newest

install: .venv/has-dev

demo: install
	$(BIN)/lact demo -o runs/demo

test: install
	$(ON_CPU) $(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-browser: install
	$(BIN)/pytest -m browser

test-deepspeed: install .venv/has-deepspeed
	$(ON_CPU) $(BIN)/pytest -m deepspeed

test-gpu: install
	$(BIN)/pytest -m "not (cpu or browser or deepspeed or vllm)" --ignore tests/store/test_interruptions.py

# vLLM holds Python and some libraries back, so it gets an environment to itself. Its wheel needs a GPU.
VLLM ?= ".[vllm]"
HELD_BACK := fastapi|lark|llguidance|numba|numpy|torch|transformers
test-vllm: install
	$(BIN)/uv venv --quiet --allow-existing --no-python-downloads --python python$$(cat .python-version) .venv-vllm
	grep -Ev '^($(HELD_BACK))=' constraints.txt > .venv-vllm/constraints.txt
	$(BIN)/uv pip install --quiet --python .venv-vllm --constraints .venv-vllm/constraints.txt --editable ".[dev]" $(VLLM)
	.venv-vllm/bin/pytest -m vllm

# With the newest release of each library, which a plain `pip install` gives users.
test-newest:
	$(PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet --editable ".[dev]"
	$(ON_CPU) .venv-newest/bin/pytest

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

# Almost every target sets up what it needs in a virtual environment.
PYTHON ?= python3
PYTHON313 ?= python3.13
VENV ?= .venv
BIN := $(VENV)/bin
CXX_SOURCES := $(wildcard tfgrads/_native/csrc/*.* tfgrads/_native/csrc/kernels/*.cc)
PYTEST := $(BIN)/python -m pytest -q -n auto --dist worksteal

# Without bytecode, each process would compile TensorFlow and JAX from source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: example porting saliency transformer test test-slow test-core bench bench-breadth bench-costs bench-unmodified bench-loading
.PHONY: tpu-costs gpu-costs tpu-check gpu-check test-here bench-here test-colab lint sanitize test-install docs site
.PRECIOUS: $(VENV)/.extra-%

example: $(VENV)/.extra-examples
	$(BIN)/python -m examples.mnist

porting: $(VENV)/.extra-examples $(VENV)/.extra-oracle
	$(BIN)/python -m examples.porting

saliency: $(VENV)/.extra-saliency
	$(BIN)/python -m examples.saliency

transformer: $(VENV)/.extra-transformer
	$(BIN)/python -m examples.transformer

test: $(VENV)/.extra-test $(VENV)/.extra-oracle $(VENV)/.extra-examples
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.extra-test $(VENV)/.extra-oracle $(VENV)/.extra-examples
	$(PYTEST) -m slow

# The tests that lean on JAX's own machinery. They need no TensorFlow.
# The slow sweeps of shapes are left out: they vary what our code sees, not what JAX does.
# Flax lags jax, so its tests run first, on the newest jax that the extra allows.
test-core: $(VENV)/.extra-test
	$(BIN)/python -m pip install -q --upgrade -r $<.txt
	$(PYTEST) -m "not tensorflow" tests/extras/test_flax.py tests/extras/test_linen.py tests/acceleration \
		-k "not (test_any_ and slow)"
	$(BIN)/python -m pip install -q --upgrade jax jaxlib
	$(PYTEST) -m "not tensorflow" tests/core tests/tools tests/native \
		-k "not (test_kernels.py and slow)"

# `make bench PEERS=` does not install the peers.
PEERS ?= $(VENV)/.extra-peers
bench: $(VENV)/.extra-bench $(PEERS)
	$(BIN)/python -m benchmarks $(ARGS)

bench-breadth: $(VENV)/.extra-bench $(VENV)/.extra-peers
	$(BIN)/python -m benchmarks.breadth $(ARGS)

bench-costs: $(VENV)/.extra-bench $(PEERS)
	$(BIN)/python -m benchmarks.costs $(ARGS)

bench-unmodified: $(VENV)/.extra-test $(VENV)/.extra-oracle $(PEERS)
	$(BIN)/python -m benchmarks.unmodified $(ARGS)

bench-loading: $(VENV)/.extra-test $(VENV)/.extra-oracle
	$(BIN)/python -m benchmarks.loading

tpu-costs:
	bash .ci/tpu $(PYTHON313) -m benchmarks.compiled v5e $(ARGS)

gpu-costs:
	bash .ci/gpu $(PYTHON313) -m benchmarks.compiled h100 $(ARGS)

tpu-check:
	bash .ci/tpu $(PYTHON313) -m tests.devices.compile_check v5e $(ARGS)

gpu-check:
	bash .ci/gpu $(PYTHON313) -m tests.devices.compile_check h100 $(ARGS)

# These two install nothing, for a host that has its own JAX and perhaps no network.
test-here:
	$(PYTHON) -m pytest -q -m "not tensorflow" $(ARGS)

bench-here:
	$(PYTHON) -m benchmarks $(ARGS)

test-colab:
	bash .ci/colab $(PYTHON313)

lint: $(VENV)/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)

sanitize: $(VENV)/.extra-test
	bash .ci/sanitize $(BIN)/python

test-install:
	bash .ci/install $(PYTHON)

docs: $(VENV)/.extra-oracle $(VENV)/.extra-test
	$(BIN)/python -m tfgrads._importer.read.live.write_signatures
	$(BIN)/python -m docs.write_reference
	$(BIN)/python -m docs.write_stubs
	$(BIN)/python -m docs.write_coverage

site: $(VENV)/.extra-site
	$(BIN)/python -m docs.gather_site
	$(BIN)/zensical build --clean --strict
	@echo "To read it, run: $(PYTHON) -m http.server --bind 127.0.0.1 --directory build/site"

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q --upgrade pip

# `WHEEL=` names a wheel of this checkout, to spare building the kernels again.
$(VENV)/.built: pyproject.toml CMakeLists.txt $(CXX_SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile $(or $(WHEEL),--editable .)
	touch $@

# Reads an extra's requirements from pyproject.toml, so that it does not build the kernels again.
$(VENV)/.extra-%: $(VENV)/.built
	$(BIN)/python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
		print(*project['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(BIN)/python -m pip install -q --no-compile -r $@.txt
	touch $@

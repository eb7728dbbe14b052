PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
unexport PYTHONDONTWRITEBYTECODE # or every command would compile gl again
READY := .venv/.ready

.PHONY: demo serve test test-slow lint lab bench release

demo: $(READY)
	.venv/bin/glkit demo

serve: $(READY)
	.venv/bin/glkit serve --demo

test: $(READY)
	.venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile -m "not slow"

test-slow: $(READY)
	.venv/bin/pytest -m slow

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

lab: $(READY)
	.venv/bin/jupyter lab

bench: $(READY)
	.venv/bin/python -m benchmarks $(ONLY) $(if $(COURSE),--course "$(COURSE)") \
		$(if $(STUDENTS),--students $(STUDENTS)) $(if $(STOCK),--stock $(STOCK))

release: $(READY)
	for folder in source/*/; do .venv/bin/glkit release $$folder || exit; done

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -c constraints.txt torch
	.venv/bin/pip install --quiet -c constraints.txt -e '.[course,instructor,cluster,dev]'
	touch $@

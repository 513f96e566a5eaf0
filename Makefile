PYTHON ?= python3
VENV ?= .venv
DEVICE ?= cuda
PYTEST_ARGS ?= -q -n logical --maxprocesses 4 --dist loadgroup
SCAT_RESULTS ?= results
export SCAT_RESULTS

BIN := $(VENV)/bin
SCAT := $(BIN)/scat
COHORTS := ixi abide
PUBLISHED := results/published

# The results folders of the named experiments.
folders = $(foreach name,$(1),$(SCAT_RESULTS)/$(name)-$(subst x,[0-9a-f],xxxxxxxxxx))
report = $(SCAT) report $(call folders,$(1)) -o $(SCAT_RESULTS)/reports/$@
evaluate = for name in $(1); do echo "== $$name"; $(SCAT) evaluate $$name || exit; done
# A best recipe with its training copies switched off, under a name of its own.
unaugmented = $(SCAT) config $(1)-best --set augment.copies=0 --set 'augment.scales=[]' \
	--set 'title="$(2), best recipe, without augmentation"' > $(SCAT_RESULTS)/$(1)-unaugmented.yaml \
	&& $(call evaluate,$(SCAT_RESULTS)/$(1)-unaugmented.yaml)

.PHONY: demo test lint bench bench-workloads bench-networks check-gpu beyond-the-paper publish published-files \
	$(addprefix reproduce-,table1 table1-svm table2 table3 figures cst)

demo: $(VENV)/.base
	$(SCAT) evaluate digits

# The variables keep one test process's idle threads from spinning against the others.
test: $(VENV)/.test
	OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive $(BIN)/python -m pytest $(PYTEST_ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	for name in wavelet signals volumes scaling processes affine covariance; do \
		$(BIN)/python benchmarks/$$name.py || exit; done

# Another device: make check-gpu DEVICE=mps
check-gpu: $(VENV)/.bench $(VENV)/.networks
	$(BIN)/python benchmarks/check_gpu.py --device $(DEVICE)

bench-workloads: $(VENV)/.base
	$(BIN)/python benchmarks/workloads.py

# Give the images to compare on: make bench-networks DATA="photos/ list.csv"
bench-networks: $(VENV)/.networks
	$(BIN)/python benchmarks/networks.py $(DATA)

reproduce-table1 reproduce-table1-svm: reproduce-%: $(VENV)/.base
	@$(call evaluate,$*)
	@$(call report,$*)

reproduce-table2: $(VENV)/.base
	@$(call evaluate,usps usps-svm)
	@$(call report,usps usps-svm)

reproduce-table3: $(VENV)/.base
	@$(call evaluate,curet curet-svm)
	@$(call report,curet curet-svm)

reproduce-figures: $(VENV)/.base
	@for name in approximation variance properties; do $(SCAT) study $$name || exit; done
	@$(call report,approximation-mnist variance-kth-tips properties-mnist)

reproduce-cst: $(VENV)/.torch
	@$(call evaluate,$(COHORTS:=-models) $(COHORTS:=-labels))
	@for name in $(COHORTS); do $(SCAT) study stability $$name && $(SCAT) study pruning $$name || exit; done
	@$(call report,$(foreach name,$(COHORTS),$(name)-models $(name)-labels stability-$(name) pruning-$(name)))

beyond-the-paper: $(VENV)/.base
	@$(call evaluate,mnist-best usps-best kth-tips-best $(COHORTS:=-best))
	@$(call unaugmented,mnist,MNIST by training size)
	@$(call unaugmented,usps,USPS)
	@$(call unaugmented,kth-tips,KTH-TIPS)
	@$(call report,$(foreach name,mnist usps kth-tips,$(name)-best $(name)-unaugmented) $(COHORTS:=-best))

# Refresh the tables and figures under version control, in a folder that no other run has touched.
publish:
	scratch=$$(mktemp -d) && $(MAKE) SCAT_RESULTS=$$scratch published-files && rm -r $$scratch

# Thumbnails are the data sets' own, so they stay out.
published-files: reproduce-table1 reproduce-table1-svm reproduce-table2 reproduce-figures reproduce-cst beyond-the-paper
	@$(call evaluate,kth-tips $(COHORTS) abide-all)
	@$(call report,kth-tips $(COHORTS) abide-all)
	rm -rf $(PUBLISHED) && mkdir -p $(PUBLISHED)
	find $(SCAT_RESULTS)/reports \( -name '*-results.*' -o -name '*-measurements.*' -o -name '*-learning-curve.png' \
		-o -name '*-comparison.png' -o -name 'table1-validation.png' -o -path '*/reproduce-figures/*.png' \
		-o -name 'stability-*.png' -o -name 'pruning-*.png' \) ! -name 'together-*' -exec cp {} $(PUBLISHED) \;

$(VENV)/.base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# One marker file for each installed extra.
$(VENV)/.%: $(VENV)/.base
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

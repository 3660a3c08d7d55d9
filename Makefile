# SPDX-License-Identifier: GPL-2.0
# The front door. README.md lists the targets; scripts/ does the work.

BASE ?= 6.1
export KSRC

.NOTPARALLEL:
.PHONY: all stock arm64 refresh revert deps test quick clean

all:
	@scripts/build $(BASE) patched

stock arm64:
	@scripts/build $(BASE) $@

refresh:
	@scripts/series.py refresh $(BASE) '$(PATCH)'

revert:
	@git --git-dir=build/$(BASE)/git --work-tree=build/$(BASE)/src reset -q --hard

deps:
	@scripts/deps build arm64 test lint

test: deps
	@tests/run $(TESTS)

.PHONY: demo
demo:
	@scripts/demo $(BASE)

clean:
	rm -rf $(filter-out build/cache,$(wildcard build/*))

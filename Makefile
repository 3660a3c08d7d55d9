# SPDX-License-Identifier: GPL-2.0
# The front door. README.md lists the targets; scripts/ does the work.

export KSRC SIGNOFF DESTDIR
PREFIX ?= /usr/local

ifdef KSRC
override BASE := $(shell scripts/pick-base '$(KSRC)' $(BASE))
ifeq ($(BASE),)
$(error KSRC cannot be used)
endif
else
BASE ?= 6.1
endif

.NOTPARALLEL:
.PHONY: all stock arm64 refresh revert deps test quick clean

all:
	@scripts/deps --warn build-$(BASE)
	@scripts/build $(BASE) patched

stock arm64:
	@scripts/build $(BASE) $@

refresh:
	@scripts/series.py refresh $(BASE) '$(PATCH)'

revert:
	@[ ! -d build/$(BASE)/git ] || git --git-dir=build/$(BASE)/git --work-tree=build/$(BASE)/src reset -q --hard

.PHONY: export check-series lint install deb
export:
	@scripts/export.py $(BASE)

check-series:
	@scripts/deps build test lint
	@scripts/check-series $(BASES)

lint:
	@scripts/deps build arm64 lint
	@scripts/lint $(FILES)

install:
	@scripts/install $(BASE) '$(PREFIX)'

deb:
	@scripts/deb $(BASE)

deps:
	@scripts/deps build build-newer arm64 board install test lint fuzz

test: deps
	@tests/run $(TESTS)

.PHONY: board test-vm
board:
	@scripts/board --base $(BASE) true

test-vm: deps
	@tests/run $(or $(TESTS),vm vm-kernel vm-calls vm-autofdo vm-upstream vm-bolt)

.PHONY: demo bench test-all
demo:
	@scripts/demo $(BASE)

test-all: deps
	@EXHAUSTIVE=1 tests/run $(TESTS)

quick:
	@BASES=$(BASE) tests/run cs-etm-scenarios cs-etm-exact

bench: deps
	@tests/bench $(BASE) $(AREAS)

clean:
	rm -rf $(filter-out build/cache,$(wildcard build/*))

# TARGETS names some of tests/fuzz/*.args; FUZZ_TIME is in seconds for each.
.PHONY: fuzz
fuzz:
	@scripts/deps build fuzz
	@scripts/fuzz $(BASE) $(or $(FUZZ_TIME),600) $(TARGETS)

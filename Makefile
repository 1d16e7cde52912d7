# make            build build/lathe and build/liblathe.a
# make run        install what is missing, build, open the workbench (ARGS='run dp.train' for more)
# make test       install what is missing, build, run the tests (ONLY=word picks some by name)
# make test-all   the same, with every registered task and every command of the manual
# make test-slurm the tests that start a Slurm of their own on loopback
# make lint       formatters, linters, type checks and the layering rules
# make docs       write the tables of keys and actions into docs/ again
# make bench      Lathe beside its peers (BENCH=name for one row)
# make crosscheck Lathe's numbers against independent Python packages
# make fuzz       libFuzzer on each parser (ONLY=name, FUZZ_SECONDS=60); fuzz-quick is short and seeded
# make tiny-llama train the built-in language model in assets/ again
# make install, uninstall, deb, dist, test-install: see tools/package/package.mk
# WERROR=1 makes warnings errors, and spares `make lint` a build of its own.
# SANITIZE=address,undefined or SANITIZE=thread builds into a folder of its own.

comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
SUBMAKE = $(MAKE) --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS))

LUA_PACKAGE := $(firstword $(foreach name,lua5.4 lua-5.4 lua,\
    $(shell pkg-config --exists $(name) 2>/dev/null && echo $(name))) lua5.4)
PACKAGES := ncursesw $(LUA_PACKAGE) stb zlib libsodium libutf8proc libpcre2-8 expat
# Only the headers of these are used here: src/io/http.c and src/numeric/openblas.c load them when first needed.
PACKAGE_FLAGS := $(filter -I%,$(shell pkg-config --cflags openblas $(PACKAGES) libcurl 2>/dev/null))

# Sanitized builds take more than twice as long with the usual flags, and TSan's tests are brief.
CFLAGS ?= $(if $(SANITIZE),$(if $(filter thread,$(SANITIZE)),-O0,-O1) -g1,-O2 -g)
WARNINGS := -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wformat-security $(if $(WERROR),-Werror)
# Contraction stays off, so that the compiler's choice of FMA never changes a result's bits.
LANGUAGE := -std=c11 -D_GNU_SOURCE -ffp-contract=off -fno-math-errno -Isrc -Iinclude -Itests \
    $(patsubst -I%,-isystem %,$(PACKAGE_FLAGS))
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $(SANITIZER) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZER) $(LDFLAGS) -pthread
LIBS := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -lm -ldl

SOURCES := $(sort $(shell find src -name '*.c'))
FRONT_SOURCES := $(filter src/cli/% src/tui/%,$(SOURCES))
ASSETS := $(sort $(shell find assets lua -type f ! -name '.*' 2>/dev/null))
object = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY_OBJECTS := $(call object,$(filter-out $(FRONT_SOURCES),$(SOURCES))) $(BUILD)/obj/assets.o
FRONT_OBJECTS := $(call object,$(filter-out src/cli/main.c,$(FRONT_SOURCES)))
SUPPORT_OBJECTS := $(call object,$(wildcard tests/support/*.c))
wanted = $(if $(ONLY),$(strip $(foreach word,$(ONLY),$(findstring $(word),$(1)))),yes)
UNIT_TESTS := $(foreach file,$(wildcard tests/unit/*.c),$(if $(call wanted,$(file)),$(BUILD)/$(file:.c=)))
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

.PHONY: all programs test-programs bench-programs run test test-all test-slurm lint format docs bench crosscheck tiny-llama clean FORCE
.SECONDARY:
.DELETE_ON_ERROR:

# It builds all that `sudo make install` needs, so that root leaves no file in the build folder.
all:
	@tools/setup.sh --check
	+@$(SUBMAKE) package-programs

programs: $(BUILD)/liblathe.a $(BUILD)/lathe
	@:
test-programs: programs $(UNIT_TESTS) $(BUILD)/tests/lathe-probe $(BUILD)/tests/lathe-mock $(BUILD)/tests/lathe-example
	@:
bench-programs: programs $(BENCH_PROGRAMS) $(BUILD)/tools/tiny_llama $(BUILD)/tools/manpage
	@:

run:
	@tools/setup.sh run >&2
	+@$(SUBMAKE) programs >&2
	@$(BUILD)/lathe $(ARGS)

test test-all:
	@tools/setup.sh run test
	+@$(SUBMAKE) test-programs
	@LATHE_TEST_ALL=$(if $(filter test-all,$@),1) tests/run.sh $(BUILD) $(ONLY)

test-slurm:
	@tests/slurm/install.sh
	+@$(SUBMAKE) programs $(BUILD)/tests/lathe-probe
	@TEST_FOLDERS=slurm tests/run.sh $(BUILD)

lint:
	@tools/setup.sh run test lint
	+@$(SUBMAKE) BUILD=$(if $(WERROR),$(BUILD),build/lint) WERROR=1 ONLY= test-programs bench-programs
	@LANGUAGE_FLAGS='$(LANGUAGE)' tools/lint.sh $(ONLY)

format:
	@git ls-files -co --exclude-standard '*.c' '*.h' | xargs clang-format -i

docs: all
	@XDG_CONFIG_HOME=$(abspath $(BUILD)) $(BUILD)/lathe script tools/manual/update.lua .

bench crosscheck:
	@tools/setup.sh run test bench
	+@$(SUBMAKE) bench-programs
	@tools/python.sh tests/$@/requirements.txt tests/$@/main.py $(BUILD) $(BENCH) $(ONLY)

tiny-llama:
	@tools/setup.sh run
	+@$(SUBMAKE) $(BUILD)/tools/tiny_llama
	@$(BUILD)/tools/tiny_llama assets/tiny-llama 3000

clean:
	rm -rf build

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(COMPILE) -c $< -o $@

# With checks inside its innermost loop, the matrix product is thirty times slower.
$(BUILD)/obj/src/tensor/product_%.o: SANITIZER := $(if $(SANITIZE),-O2)
$(BUILD)/obj/src/numeric/openblas.o: LANGUAGE += -DLATHE_OPENBLAS_FOLDER='"$(shell pkg-config --variable=libdir openblas)"'

# The lists are rewritten only when they change, so that a removed file leaves the binary too.
$(BUILD)/assets.c: FORCE
	@mkdir -p $(@D)
	@tools/embed.sh $(ASSETS) >$@.$$$$; cmp -s $@.$$$$ $@ && rm $@.$$$$ || mv $@.$$$$ $@
$(BUILD)/sources.txt: FORCE
	@mkdir -p $(@D)
	@echo $(SOURCES) | cmp -s - $@ || echo $(SOURCES) >$@

$(BUILD)/obj/assets.o: $(BUILD)/assets.c $(ASSETS)
	@mkdir -p $(@D)
	@$(COMPILE) -c $< -o $@

$(BUILD)/liblathe.a: $(LIBRARY_OBJECTS) $(BUILD)/sources.txt
	@rm -f $@ && $(AR) qcs $@ $(LIBRARY_OBJECTS)

$(BUILD)/libfront.a: $(FRONT_OBJECTS) $(BUILD)/sources.txt
	@rm -f $@ && $(AR) qcs $@ $(FRONT_OBJECTS)

$(BUILD)/lathe: $(BUILD)/obj/src/cli/main.o $(BUILD)/libfront.a $(BUILD)/liblathe.a
	@echo "  ld $@"
	@$(LINK) $^ $(LIBS) -o $@

# The program with the tasks of tests/probe beside its own, to test the engine from outside.
$(BUILD)/tests/lathe-probe: $(call object,src/cli/main.c $(wildcard tests/probe/*.c)) $(BUILD)/libfront.a $(BUILD)/liblathe.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

# The same with the method of docs/adding-a-method.md.
$(BUILD)/tests/lathe-example: $(call object,src/cli/main.c $(wildcard tests/example/*.c)) $(BUILD)/libfront.a $(BUILD)/liblathe.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tests/lathe-mock: $(call object,tests/mock/main.c tests/support/mock_server.c) $(BUILD)/liblathe.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tests/unit/test_run_threads: $(call object,$(wildcard tests/probe/*.c))
$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(SUPPORT_OBJECTS) $(BUILD)/libfront.a $(BUILD)/liblathe.a
	@mkdir -p $(@D)
	@$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -lcmocka -o $@

test-programs: $(BUILD)/tests/compat-program
$(BUILD)/tests/compat-program: $(call object,tests/compat/program.c) $(BUILD)/liblathe.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tests/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/liblathe.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tools/%: $(BUILD)/obj/tools/%.o $(BUILD)/liblathe.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

include tools/package/package.mk
include tests/fuzz/fuzz.mk

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

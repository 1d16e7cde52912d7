# Included by the Makefile. Clang compiles only the targets and the readers, whose coverage guides
# libFuzzer. All else comes from the libraries of `make test SANITIZE=address,undefined`.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZ_SANITIZED := build/address-undefined
FUZZ_SUPPORT := $(filter-out %/main.c,$(wildcard tests/fuzz/*.c)) tests/probe/tasks.c

FUZZ_READERS := base/number base/escape io/json% io/table% io/decode io/contents io/text_stream \
    io/arrays io/npy io/safetensors io/bitmap% io/chat_message io/http io/hub% io/url \
    nn/tokenizer/% nn/network_arch run/view% run/param run/config tui/keys tui/markdown \
    methods/prune/formula% methods/ahac/xml methods/ahac/mjcf% methods/pivot/words \
    methods/longest/record
# A long session also follows run folders, plots, and the methods' own readers.
FUZZ_USERS := base/text io/model_folder run/record% run/folder run/checkpoint run/journal run/orders \
    run/fork run/stage run/inputs run/sweep_store run/sweep_board plot/% draw/% learn/dataset% \
    learn/schema% learn/source_arrays learn/encoding nn/lm_config nn/lm_weights nn/network_file \
    nn/network_columns nn/choices_read nn/preprocess nn/vit nn/resnet \
    $(addprefix methods/,%_file %_read ahac/policy ahac/setup dp/classifier dp/ledger dp/model \
    gst/read gst/sheet gst/points gst/words levels/sheet levels/grade lie/weights lie/network \
    longest/pairs longest/verdict metaformer/adapter moe/layout otm/snapshot pivot/space pivot/items \
    protogate/samples_transposed protogate/views_detail purify/denoiser scale/law scale/runs \
    unlearn/lists unlearn/vault unlearn/history)
fuzz_objects = $(patsubst %.c,$(BUILD)/obj/fuzz/%.o,$(wildcard tests/fuzz/*.c) tests/probe/tasks.c \
    $(filter $(addprefix src/,$(1:=.c)),$(SOURCES)))
# Loops over an empty list add 0 to NULL, which clang alone reports, as pointer-overflow.
FUZZ_FLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize=pointer-overflow \
    -fno-sanitize-recover=all -pthread

.PHONY: fuzz fuzz-quick
fuzz fuzz-quick:
	@tools/setup.sh run fuzz
	+@$(SUBMAKE) SANITIZE=address,undefined BUILD=$(FUZZ_SANITIZED) $(FUZZ_SANITIZED)/libfront.a $(FUZZ_SANITIZED)/liblathe.a
	+@$(SUBMAKE) $(BUILD)/tests/$@
	@tests/fuzz/run.sh $(BUILD)/tests/$@ $(if $(filter fuzz,$@),$(FUZZ_SECONDS),quick) $(ONLY)

$(BUILD)/obj/fuzz/%.o: %.c
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(FUZZ_CC) $(LANGUAGE) $(FUZZ_FLAGS) $(if $(filter src/%,$<),-fsanitize=fuzzer-no-link) -MMD -MP -c $< -o $@

$(BUILD)/tests/fuzz-quick: $(call fuzz_objects,$(FUZZ_READERS))
$(BUILD)/tests/fuzz: $(call fuzz_objects,$(FUZZ_READERS) $(FUZZ_USERS))
$(BUILD)/tests/fuzz $(BUILD)/tests/fuzz-quick: $(FUZZ_SANITIZED)/libfront.a $(FUZZ_SANITIZED)/liblathe.a
	@mkdir -p $(@D)
	@$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -o $@

$(BUILD)/tests/unit/test_fuzz_seeds: $(call object,$(FUZZ_SUPPORT))

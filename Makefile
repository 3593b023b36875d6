# Sources are found by wildcard, and everything that is made goes under $(BUILD).
BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden -MMD -MP $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS)
LDLIBS := -lm -ldl -pthread

LIBRARY_SOURCES := $(wildcard $(addsuffix /*.c,lang parser ir ir/* backend backend/* runtime runtime/sim api))
GENERATED := $(BUILD)/parser/grammar.c $(BUILD)/parser/lexer.c
TLC_SOURCES := $(wildcard cli/tlc*.c)
TLRUN_SOURCES := $(wildcard cli/tlrun*.c)
CLI_SOURCES := $(filter-out $(TLC_SOURCES) $(TLRUN_SOURCES),$(wildcard cli/*.c))
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES)) $(GENERATED:.c=.o)
PROGRAMS := $(if $(TLC_SOURCES),$(BUILD)/tlc) $(if $(TLRUN_SOURCES),$(BUILD)/tlrun)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(UNIT_SOURCES))

.PHONY: all unit-tests clean
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules

all: $(BUILD)/libtl.a $(PROGRAMS)
unit-tests: $(UNIT_TESTS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/parser/lexer.c: parser/lexer.re
	@mkdir -p $(@D)
	re2c -W -Werror --no-generation-date $< -o $@

# Lemon leaves a header that has not changed untouched, so only the .c file's time means anything.
$(BUILD)/parser/grammar.c: parser/grammar.y
	@mkdir -p $(@D)
	lemon -q -d$(@D) $<
$(BUILD)/parser/grammar.h: $(BUILD)/parser/grammar.c ;
$(filter $(BUILD)/parser/%,$(LIBRARY_OBJECTS)): $(BUILD)/parser/grammar.h

$(GENERATED:.c=.o): %.o: %.c
	$(COMPILE) -Wno-unused-parameter -Wno-unused-variable -DNDEBUG -c $< -o $@

# Archives are made afresh and by appending, since two folders may hold files of one name.
$(BUILD)/libtl.a: $(LIBRARY_OBJECTS)
$(BUILD)/libcli.a: $(call objects,$(CLI_SOURCES))
$(BUILD)/libunit.a: $(call objects,$(UNIT_SUPPORT))
$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tlc: $(call objects,$(TLC_SOURCES)) $(BUILD)/libcli.a $(BUILD)/libtl.a
	$(LINK) $^ $(LDLIBS) -o $@

$(BUILD)/tlrun: $(call objects,$(TLRUN_SOURCES)) $(BUILD)/libcli.a $(BUILD)/libtl.a
	$(LINK) $^ $(LDLIBS) -o $@

$(BUILD)/tests/%_test: $(BUILD)/tests/unit/%_test.o $(BUILD)/libunit.a $(BUILD)/libcli.a $(BUILD)/libtl.a
	$(LINK) $^ $(shell pkg-config --libs check) $(LDLIBS) -o $@

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)

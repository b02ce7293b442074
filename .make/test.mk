# The C unit tests: each test/unit/NAME_test.c is a program, linked with the core and without SQLite.
# `make unit T='map cache'` runs only those.

UNIT_NAMES := $(or $(T),$(patsubst test/unit/%_test.c,%,$(wildcard test/unit/*_test.c)))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard test/unit/support/*.c))

$(BUILD)/libsupport.a: $(UNIT_SUPPORT)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%_test: $(BUILD)/obj/test/unit/%_test.o $(BUILD)/libsupport.a $(BUILD)/libcore.a
	$(CC) $(ICE_LDFLAGS) $^ $(LIBS) -lcmocka -o $@

.PHONY: test unit
test: unit

unit: $(UNIT_NAMES:%=$(BUILD)/%_test)
	@set -e; for program in $^; do $$program; done

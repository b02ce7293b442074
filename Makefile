# make        builds build/iceberg.so
# make test   runs the C unit tests and the Tcl suite
#
# SANITIZE=address,undefined or SANITIZE=thread builds and tests in a folder of its own. WERROR=1 stops at a warning.

comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
CFLAGS ?= $(if $(SANITIZE),-O1,-O2) -g

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 $(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
ICE_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Icore -I. $(CPPFLAGS)
ICE_CFLAGS := -std=gnu11 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -pthread \
	$(WARNINGS) $(SANITIZER_FLAGS) $(CFLAGS)
ICE_LDFLAGS := -pthread -Wl,--gc-sections -Wl,--as-needed $(SANITIZER_FLAGS) $(LDFLAGS)

# The shared builds of avro-c and snappy would load the C++ runtime into every host, so these are linked in.
STATIC_LIBS ?= -l:libavro.a -l:libsnappy.a -l:libstdc++.a -static-libgcc
LIBS := $(STATIC_LIBS) -ljansson -lzstd -ldeflate -lz -llz4 -lbrotlidec -lbrotlienc -llzma -lbz2 -lxxhash -lyaml -ldl -lm

CORE_SOURCES := $(wildcard core/*/*.c core/*/*/*.c)
EXT_SOURCES := $(wildcard ext/*.c ext/*/*.c)
CORE_OBJECTS := $(CORE_SOURCES:%.c=$(BUILD)/obj/%.o)
EXT_OBJECTS := $(EXT_SOURCES:%.c=$(BUILD)/obj/%.o)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/iceberg.so

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ICE_CPPFLAGS) $(ICE_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libcore.a: $(CORE_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/iceberg.so: $(EXT_OBJECTS) $(BUILD)/libcore.a .make/exports.map
	$(CC) -shared $(ICE_LDFLAGS) $(if $(SANITIZE),,-Wl,-z,defs) -Wl,--exclude-libs,ALL \
		-Wl,--version-script=.make/exports.map $(filter-out %.map,$^) $(LIBS) -o $@

clean:
	rm -rf build

include $(sort $(wildcard .make/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

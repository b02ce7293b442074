# make install, uninstall and dist, and the static library. The scripts here say what goes where.

PREFIX ?= /usr/local
export VERSION := $(shell sed -n 's/^.define SQLITE_ICEBERG_VERSION "\(.*\)"/\1/p' ext/sqlite_iceberg.h)
STATIC_OBJECTS := $(EXT_SOURCES:%.c=$(BUILD)/obj/static/%.o)
SCRIPT_ENV = BUILD='$(BUILD)' ORC='$(ORC)' LIBS='$(LIBS)'

.PHONY: static install uninstall dist installcheck distcheck
static: $(BUILD)/libsqlite_iceberg.a

# Calls SQLite directly, so that it also suits a host whose SQLite cannot load extensions.
$(BUILD)/obj/static/%.o: %.c | deps
	@mkdir -p $(@D)
	$(call step,CC,$< (static)) $(CC) -DSQLITE_CORE $(ICE_CPPFLAGS) $(ICE_CFLAGS) -MMD -MP -c $< -o $@

# One object, so that every symbol but the entry point can be made local.
$(BUILD)/libsqlite_iceberg.a: $(STATIC_OBJECTS) $(BUILD)/libcore.a
	@rm -f $@
	$(call step,AR,$@) $(CC) -r -nostdlib $^ -o $(BUILD)/obj/sqlite_iceberg.o && \
		objcopy --keep-global-symbol=sqlite3_iceberg_init $(BUILD)/obj/sqlite_iceberg.o && \
		$(AR) qcs $@ $(BUILD)/obj/sqlite_iceberg.o

install: all static
	$(call step,INSTALL,$(DESTDIR)$(PREFIX)) $(SCRIPT_ENV) .make/install.sh all '$(DESTDIR)$(PREFIX)'

uninstall:
	$(call step,REMOVE,$(DESTDIR)$(PREFIX)) .make/install.sh remove '$(DESTDIR)$(PREFIX)'

dist: all static
	$(call step,DIST,$(BUILD)/dist) $(SCRIPT_ENV) .make/dist.sh

installcheck: all static
	@test/install/run.sh

distcheck: | deps
	@test/install/run.sh --from-scratch

# The tests of docs/reliability.md. T='name ...' chooses scenarios or fuzz targets.
#
# make faults   fails every step of every scenario; SWEEP='-n -s 10' is a quick form. Add SANITIZE=address,undefined.
# make crashes  checks what a crash would leave at each step of each kind of commit

WRAPPED := ice_connection_new open64 pread64 pwrite64 fsync sync_file_range mkdir rename renameat2 unlink stat64 \
	fstat64 opendir readdir64 $(addprefix ice_arena_,alloc calloc copy slice_dup strdup hold)
FAULT_SUPPORT := $(patsubst %,$(BUILD)/obj/test/fault/%.o,rig scenario scenarios disk inject)

# $(call logged,name,command) shows all of the output of a failure, and the last line of a success.
logged = $2 >$(BUILD)/$1.log 2>&1 || { cat $(BUILD)/$1.log; exit 1; }; \
	printf '  %-7s %s: %s\n' TEST $1 "$$(tail -n 1 $(BUILD)/$1.log)"

$(BUILD)/fault_%: $(BUILD)/obj/test/fault/%.o $(FAULT_SUPPORT) $(EXT_OBJECTS) $(BUILD)/libcore.a | orc
	$(call step,LINK,$@) $(CC) $(ICE_LDFLAGS) $(WRAPPED:%=-Wl,--wrap=%) $^ -lsqlite3 $(LIBS) -o $@

.PHONY: faults crashes

faults: $(BUILD)/fault_sweep
	@$(call logged,faults,$< $(SWEEP) $(T))

crashes: $(BUILD)/fault_crash
	@$(call logged,crashes,$< $(T))

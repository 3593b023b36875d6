# The tests that need a GPU, and the programs that they run.
.PHONY: test-gpu gpu-tests gpu-kit
GPU_PROGRAMS := $(BUILD)/tests/exact_buffers $(BUILD)/mock/libcuda.so.1 $(filter $(BUILD)/tests/ptx_%,$(UNIT_TESTS))
gpu-tests: all $(GPU_PROGRAMS)
unit-tests: $(BUILD)/tests/exact_buffers

$(BUILD)/tests/exact_buffers: $(BUILD)/tests/gpu/exact_buffers.o $(BUILD)/libtl.a
	$(LINK) $^ $(LDLIBS) -o $@

# Where Lemon is missing, the programs are taken to have been built elsewhere.
test-gpu: $(if $(DEPS_IF_ASKED)$(shell command -v lemon),gpu-tests)
	@$(RUN_TESTS) --gpu $(PATTERN)

# Those programs alone and stripped, to take to another machine for `make test-gpu BUILD=build/kit`.
KIT_BINARIES = $(PROGRAMS) $(GPU_PROGRAMS) $(BUILD)/libtl.a $(BUILD)/libtl.so
gpu-kit: gpu-tests
	rm -rf $(BUILD)/kit && mkdir $(BUILD)/kit
	cd $(BUILD) && cp -R --parents $(KIT_BINARIES:$(BUILD)/%=%) $(SONAME) $$(ls -d python 2>/dev/null) kit
	strip -g $(KIT_BINARIES:$(BUILD)/%=$(BUILD)/kit/%) $$(find $(BUILD)/kit -name '*.abi3.so')

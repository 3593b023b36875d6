# The benchmarks' CUTLASS peer. It needs nvcc; the headers come from NVIDIA's Python package unless CUTLASS names a checkout.
.PHONY: bench-peers
bench-peers: $(BUILD)/bench/libcutlass_peer.so

# The package is large, so it does not stay in the build folder.
$(BUILD)/bench/libcutlass_peer.so: bench/cutlass_peer.cu
	@mkdir -p $(@D)
	set -e; package=$$(mktemp -d); trap 'rm -rf $$package' EXIT; \
	$(if $(CUTLASS),,$(PYTHON) -m pip install -q --no-deps --no-compile --target $$package nvidia-cutlass==4.2.0.0;) \
	nice -n 19 nvcc -std=c++17 -O3 -DNDEBUG --expt-relaxed-constexpr -gencode arch=compute_90,code=sm_90 -shared \
	    -Xcompiler -fPIC -Xlinker -s -I$(or $(CUTLASS),$$package/cutlass_library/source)/include $< -o $@

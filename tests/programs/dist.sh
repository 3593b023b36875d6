# The archive of `make dist` builds and runs the GEMM without re2c and Lemon.
source tests/programs/common.bash
[ -e .git ] || { echo "needs a Git checkout"; exit 77; }
make -s BUILD="$(realpath --relative-to . "$BUILD")" dist
cd "$SCRATCH"
version=$("$TLC" --version)
tar -xzf "$BUILD/${version/ /-}.tar.gz"
mkdir absent
ln -s /bin/false absent/re2c
ln -s /bin/false absent/lemon
PATH=$SCRATCH/absent:$PATH make -s -j"$(nproc)" -C tlc-* BUILD=build
gemm_checks_pass tlc-*/build/tlrun tlc-*/examples/gemm.tl

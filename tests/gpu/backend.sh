# The backend's operations, conversions and accuracy bounds, on the GPU in place of the simulator.
set -eu
for name in ptx_code ptx_expr ptx_math; do
    if [ ! -x "$BUILD/tests/${name}_test" ]; then
        echo "the unit tests are not built; run 'make unit-tests' first"
        exit 77
    fi
    CK_FORK=no TL_TEST_GPU=1 "$BUILD/tests/${name}_test"
done

# A wheel, made from the objects already built, is small and runs the GEMM.
source tests/programs/common.bash
needs_pip
TLC_BUILD=$BUILD "$python" -m pip wheel -q --no-index --no-build-isolation -w "$SCRATCH" .
wheel=$(echo "$SCRATCH"/tlc-*-cp310-abi3-*.whl)
[ "$(stat -c %s "$wheel")" -lt 2000000 ]
pip_installs_a_working_gemm "$wheel"

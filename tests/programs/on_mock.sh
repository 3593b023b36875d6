# The GPU's tests of C programs, with the mock driver in its place.
set -e
export ON_MOCK=1 LD_LIBRARY_PATH=$BUILD/mock
bash tests/gpu/c_program.sh
"$BUILD/tests/exact_buffers" examples/gemm.tl M=3,N=5,K=7
bash tests/gpu/bare_driver.sh

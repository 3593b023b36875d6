# `make install`, and the GEMM from what it installed: through the commands, and from C with each library.
source tests/programs/common.bash
make -s BUILD="$(realpath --relative-to . "$BUILD")" install DESTDIR="$SCRATCH/staged root" PREFIX="$SCRATCH/usr"
[ ! -e "$SCRATCH/usr" ]
mv "$SCRATCH/staged root/$SCRATCH/usr" "$SCRATCH"
cd "$SCRATCH"
examples=usr/share/tlc/examples
gemm_checks_pass usr/bin/tlrun $examples/gemm.tl
usr/bin/tlc $examples/gemm.tl -D BM=128 -D BN=128 -D STAGES=2 -o gemm.ptx

export PKG_CONFIG_PATH=usr/lib/pkgconfig
[ "tlc $(pkg-config --modversion tl)" = "$(usr/bin/tlc --version)" ]
cc $examples/gemm_host.c $(pkg-config --cflags --libs tl) -o shared
LD_LIBRARY_PATH=usr/lib:${LD_LIBRARY_PATH:-} ./shared
nm -D --defined-only usr/lib/libtl.so >symbols
nm -g --defined-only usr/lib/libtl.a >>symbols
[ -z "$(awk 'NF == 3 && $3 !~ /^tl_/' symbols)" ]
rm usr/lib/libtl.so*
cc $examples/gemm_host.c $(pkg-config --static --cflags --libs tl) -o static
./static

links() { # FUNCTION: prints which of the compiler and the simulator come with it
    printf '#include <tl.h>\nvoid *volatile used[] = {tl_load_file, tl_run, tl_time, %s};\nint make, keep;\nint main(void) {}' "$1" |
        cc -x c - -x none $(pkg-config --static --cflags --libs tl) -o linked || echo failed
    nm linked | sed -En 's/.* tl__(compile_for_gpu|sim_launch)$/\1/p'
}
[ "$(links tl_launch)" = "" ]
[ "$(links tl_simulate)" = sim_launch ]
[ "$(links tl_compile)" = compile_for_gpu ]

strip usr/bin/tlc
[ "$(stat -c %s usr/bin/tlc)" -lt 1500000 ]
objdump -p usr/bin/tlc >headers
[ -z "$(grep NEEDED headers | grep -Ev 'lib(c|m|dl|pthread)\.so|ld-linux')" ]
if command -v groff >/dev/null; then [ -z "$(groff -man -ww -z usr/share/man/man1/*.1 2>&1)" ]; fi

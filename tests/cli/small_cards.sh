# Each example compiles for the cards whose blocks have 99 KB of shared memory, unless a comment says why it cannot.
set -u
passed=0 failed=0
while read -r file options; do
    # Only the constants that the arguments would give are set.
    defines=()
    for setting in $(grep -Eo '\w+=\w+' <<<"$options"); do
        if grep -Eq "\bconst ${setting%=*};" "$file" $(sed -En "s|^import \"(.*)\";|${file%/*}/\1|p" "$file"); then defines+=(-D "$setting"); fi
    done
    is_excused=$(grep -c '^//.*no 99 KB card' "$file")
    for target in sm_86 sm_89 sm_120a; do
        "$TLC" "$file" "${defines[@]}" --arch $target -o "$SCRATCH/kernel.ptx" 2>"$SCRATCH/stderr"
        status=$?
        # The older cards may refuse an excused example earlier, for its clusters or registers.
        [ "$status$target" != 1sm_120a ] || grep -q 'bytes of shared memory' "$SCRATCH/stderr" || status=other
        if [ $status = "$is_excused" ]; then
            passed=$((passed + 1))
        else
            echo "$file on $target: $(grep -m 1 error "$SCRATCH/stderr" || echo 'it fits, but says that it does not')"
            failed=$((failed + 1))
        fi
    done
done < <(tests/list-kernels | awk '$1 ~ /^examples\// && !seen[$1]++')
echo "$passed passed, $failed failed"
[ $failed = 0 ]

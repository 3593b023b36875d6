# Each kernel gives the same PTX, line information aside, once `tlc explain --pinned` has pinned its choices.
set -u
tests/list-kernels >"$SCRATCH/kernels"
cp -r --parents examples tests/kernels "$SCRATCH"
cd "$SCRATCH" || exit
passed=0 failed=0

ptx() {
    "$TLC" "$@" -o out.ptx && grep -Ev '^\s*\.(loc|file)\b' out.ptx
}

while read -r file line; do
    pinned=${file%.tl}.pinned
    mapfile -t options < <(xargs -r printf '%s\n' <<<"$line")
    if "$TLC" explain --pinned "$file" "${options[@]}" -o "$pinned" && ptx "$file" "${options[@]}" >inferred.ptx &&
        ptx "$pinned" "${options[@]}" >pinned.ptx && cmp -s inferred.ptx pinned.ptx; then
        passed=$((passed + 1))
    else
        echo "pins change $file $line"
        failed=$((failed + 1))
    fi
done <kernels
echo "$passed passed, $failed failed"
[ $failed = 0 ]

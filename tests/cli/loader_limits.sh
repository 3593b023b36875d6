# What is just within a limit of the loader compiles and loads, and what is just past it does not compile.
set -eu
cd "$SCRATCH"

# An extent that only a scratch tensor has becomes a parameter.
extents() { echo "kernel k(out Y: s32[1], $(seq "$1" | sed 's|.*|scratch X&: f32[A&]|' | paste -sd,)) threads(32) { Y[0] = 1; }"; }
long_name() { echo "kernel $(head -c "$1" /dev/zero | tr '\0' k)(out Y: s32[1]) threads(32) { Y[0] = 1; }"; }
# A tensor of rank 6 has an address, six extents and five strides.
names() { echo "kernel k($(seq "$1" | sed 's|.*|X&: f32[A&,B&,C&,D&,E&,F&],|') out Y: f32[1]) threads(32) { Y[0] = 1; }"; }

while read -r source most why; do
    $source "$most" >within.tl
    "$TLC" within.tl --header -o within.h # which loads the PTX
    $source $((most + 1)) >past.tl
    if "$TLC" past.tl -o past.ptx 2>stderr; then
        echo "$source compiles past its limit"
        exit 1
    fi
    grep -q "no loader could take.*$why" stderr
done <<'END'
extents 31 parameters
long_name 1024 bytes in a name
names 42 names in a kernel
END

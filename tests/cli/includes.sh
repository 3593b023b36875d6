# Includes between folders run one way. A folder may include those after its colon, and whatever they may include.
# A row can name only the rows above it, so the table cannot hold a cycle.
set -euo pipefail
cat >"$SCRATCH/order" <<'END'
runtime/limits:
lang:
parser: lang
ir/scalar: lang
ir/layout: ir/scalar
ir/machine: ir/layout
ir/tile: ir/machine runtime/limits
ir/thread: ir/tile
ir/fold: ir/tile
ir/plan: ir/thread
ir/schedule: ir/plan
ir/passes: ir/schedule
ir/lower: ir/plan
ir/explain: ir/plan
backend: ir/thread
backend/draw: ir/machine
runtime: runtime/limits
sim: runtime
api: parser ir/fold ir/passes ir/lower ir/explain backend backend/draw runtime
api/check: api
api/tune: api/check
cli: api/tune
python: api/tune
END

check() { # reads lines like `FILE:LINE:#include "PATH"`
    awk -F '[:"]' '
        function folder(path) { sub(/\/?[^\/]*$/, "", path); return path }
        function refuse(why) { print why; wrong = 1 }
        NR == FNR {
            may[$1, $1] = 1
            for (i = split($2, below, " "); i; i--) {
                if (!(below[i] in listed)) refuse($1 " names " below[i] ", which is not above it")
                for (other in listed) if ((below[i], other) in may) may[$1, other] = 1
            }
            listed[$1] = 1
            next
        }
        !((folder($1), folder($4)) in may) { refuse($1 ":" $2 ": " folder($1) " may not include " $4) }
        END { exit wrong }' "$SCRATCH/order" -
}

shopt -s extglob
grep -rnE '^\s*#\s*include "' --include='*.'{c,h,inc,re,y} !(bench|build|docs|examples|generated|tests)/ | check

for forbidden in ir/lower:ir/passes ir/plan:ir/schedule sim:lang runtime:sim unlisted:lang; do
    if echo "${forbidden%:*}/a.c:1:#include \"${forbidden#*:}/b.h\"" | check >/dev/null; then
        echo "the table lets ${forbidden%:*} include ${forbidden#*:}"
        exit 1
    fi
done

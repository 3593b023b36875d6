# A TMA load names its own block's memory wherever that needs no later PTX than the target does. On sm_120 the cluster's
# form is a call into the driver, so nothing there has it.
set -eu
for target in sm_90 sm_100 sm_120; do
    "$TLC" tests/kernels/hazards/partial_multicast.tl --arch $target -o "$SCRATCH/$target.ptx"
done
cd "$SCRATCH"
forms() { grep -Eo 'shared::[a-z]+\.global[^ ]*' "$1" | sed 's/\.global.*bytes//' | sort -u | xargs; }

[ "$(forms sm_90.ptx)" = 'shared::cluster shared::cluster.multicast::cluster' ]
grep -qx '.version 8.0' sm_90.ptx
[ "$(forms sm_100.ptx)" = 'shared::cluster.multicast::cluster shared::cta' ]
[ "$(forms sm_120.ptx)" = 'shared::cta' ]

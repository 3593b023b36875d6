// The last block to arrive sees what the others wrote, by threads, by atomics or by TMA, however it reads that.
// test: --arch sm_90a
// test: --arch sm_75
kernel total(X: s32[G,B,64], out Y: s32[G,64], out count: s32[G], scratch parts: s32[G,B,64], scratch zeroed seen: s32[G],
             scratch zeroed arrivals: u32[G]) grid(B, G) threads(64)
{
    let (g, b) = (block.y, block.x);
    shared doubled: s32[64] = X[g,b,_] * 2;
    copy(doubled, parts[g,b,_]);
    atomic_add(seen[g], 1);
    if last_arrival(arrivals[g], B) {
        reg sum: s32[64] = 0;
        for i in 0..B stages(2) {
            shared part: s32[64];
            copy(parts[g,i,_], part);
            sum += part[63 - arange(64)];
        }
        Y[g,_] = sum;
        count[g] = seen[g];
    }
}

// The last of each row goes on to a second count, and the last there sees everything.
kernel two_levels(X: s32[3,4], out Y: s32[1], scratch parts: s32[3,4], scratch zeroed arrivals: s32[4]) grid(4, 3) threads(64) {
    parts[block.y,block.x] = X[block.y,block.x];
    if last_arrival(arrivals[block.y], 4) {
        if last_arrival(arrivals[3], 3) { Y[0] = reduce_sum(parts); }
    }
}

check total(G=2, B=5) { Y[g,i] = 2 * sum(b, X[g,b,63 - i]); count[g] = B; }
check total(G=1, B=1) { Y[g,i] = 2 * X[g,0,63 - i]; count[g] = 1; }
check two_levels() { Y[z] = sum(i, sum(j, X[i,j])); }

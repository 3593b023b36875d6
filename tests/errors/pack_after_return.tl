// Only some blocks reach the loop, so they cannot keep in step.
kernel k(X: f32[4,64], out Y: f32[4,32]) grid(4) schedule(pack=4) { //~ ERROR pack cannot be 4 here
    if block.x == 0 { return; }
    reg total: f32[32] = 0;
    for i in 0..2 { total += tile(X[block.x,_], (32,), (i,)); }
    Y[block.x,_] = total;
}

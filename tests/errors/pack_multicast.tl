// test: --arch sm_90a
kernel k(X: f32[32,32], out Y: f32[8,32,32]) grid(8) schedule(pack=2, multicast=2) { //~ ERROR does not go with pack
    shared x: f32[32,32] = X;
    Y[block.x,_,_] = x;
}

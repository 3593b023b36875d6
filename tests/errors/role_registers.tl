kernel k() {
    role a warps(4) regs(100) {} //~ ERROR multiple of 8
    role b warps(4) regs(16) {} //~ ERROR from 24 to 256
    role c warps(1) regs(40) {}
    role d warps(3) regs(56) {} //~ ERROR share the warpgroup of warps 8 to 11
}
kernel unset() {
    role a warps(6) {}
    role b warps(2) regs(40) {} //~ ERROR share the warpgroup of warps 4 to 7
}
kernel partial() {
    role a warps(4) regs(232) {}
    role b warps(1) regs(40) {} //~ ERROR ends the block at 5 warps
}

kernel k() { //~ ERROR 69632 registers
    role load warps(4) regs(64) {}
    role math warps(8) regs(240) {}
}

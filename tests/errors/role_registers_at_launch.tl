kernel k() {
    role load warps(4) regs(32) {}
    role math warps(8) regs(240) {} //~ ERROR the roles need 65536 registers
}

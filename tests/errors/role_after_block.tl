kernel k() {
    pipe p[2] {}
    put p {}
    role first warps(1) { put p {} } //~ ERROR the whole block does so
    role second warps(1) { take p {} take p {} }
}

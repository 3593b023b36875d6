// test: --arch sm_70
kernel k() threads(32) {}

kernel a(I: s32[1]) grid(I[0]) threads(32) {} //~ ERROR computed at launch
kernel b() grid(1, 70000) threads(32) {} //~ ERROR 65535
kernel c() grid(block.x) threads(32) {} //~ ERROR cannot use 'block'

kernel a() grid(3) cluster(2) threads(32) {} //~ ERROR no multiple
kernel b() grid(8,8) cluster(8,8) threads(32) {} //~ ERROR 64 blocks

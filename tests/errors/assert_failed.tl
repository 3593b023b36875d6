const BM = 96;
assert BM % 64 == 0; //~ ERROR 32 == 0 is false
assert BM > 100, "the tile is too small"; //~ ERROR the tile is too small

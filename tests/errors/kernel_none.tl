const BM = 128; //~ ERROR no kernel

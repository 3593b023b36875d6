const N = 4; //~ ERROR no-break space

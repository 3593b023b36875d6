const A = B + 1;
const B = A * 2; //~ ERROR depends on itself

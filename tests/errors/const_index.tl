const A = (1,2)[2]; //~ ERROR from 0 to 1
const B = 3[0]; //~ ERROR cannot be indexed
const C = (1,2)[0..1]; //~ ERROR range

const A = 1 / 0; //~ ERROR division by zero
const B = 1.5 % 2; //~ ERROR does not apply to floats
const C = 1 << -1; //~ ERROR negative
const D = (1,2) + 1; //~ ERROR does not apply to the tuple
const E = true + true; //~ ERROR does not apply to bools

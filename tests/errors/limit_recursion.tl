fn forever(n) = forever(n + 1); //~ ERROR limit of 200
const A = forever(0);

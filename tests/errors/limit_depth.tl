fn deep(n) = if n == 0 { 0 } else { ------------------deep(n - 1) }; //~ ERROR limit of 2000
const A = deep(190);

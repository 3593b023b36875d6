fn area(w, h) = w * h;
const A = area(1); //~ ERROR takes 2 arguments, not 1
const B = min(1); //~ ERROR at least 2
const C = f16(1, 2); //~ ERROR takes 1 argument

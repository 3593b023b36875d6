fn area(w, h) = w * h;
const A = area(1, d=2); //~ ERROR no parameter
const B = area(1, w=2); //~ ERROR given twice
const C = min(a=1, b=2); //~ ERROR no named arguments

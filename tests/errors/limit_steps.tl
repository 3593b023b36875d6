fn twice(n) = if n == 0 { 1 } else { twice(n - 1) + twice(n - 1) }; //~ ERROR steps
const A = twice(60);

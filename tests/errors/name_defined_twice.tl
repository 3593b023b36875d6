const N = 1;
fn N() = 2; //~ ERROR already defined

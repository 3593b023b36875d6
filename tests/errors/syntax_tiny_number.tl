const TINY = 1e-400; //~ ERROR too small for f64

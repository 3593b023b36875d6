const BLOCK = 128;
const HALF = BLOKC / 2; //~ ERROR did you mean 'BLOCK'
const ROWS = ceil_dvi(7, 2); //~ ERROR did you mean 'ceil_div'

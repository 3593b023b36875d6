const B = block.x; //~ ERROR only in a kernel
const S = sm_count; //~ ERROR only in a kernel
const R = arange(4); //~ ERROR only in a kernel

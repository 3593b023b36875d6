const A = mma.m16n8k17.f32.f16.f16.f32; //~ ERROR m16n8k17
const B = cp.async.b96; //~ ERROR b96

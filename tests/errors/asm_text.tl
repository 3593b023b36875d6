kernel k(A: f16[M,K], I: s32[M], out C: f32[M,K], n: s32, s: f32) threads(128) {
    let a = asm(f32, "add.f32 $0, $1, $2;", s); //~ ERROR uses $2
    let b = asm(f32, "trap;"); //~ ERROR never sets $0
    let c = asm(f32, "mov.f32 $0, π;"); //~ ERROR ASCII
}

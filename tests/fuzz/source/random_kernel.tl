// arch: sm_89
kernel k(
    n1: s32,  // value=-1
    n3: s32,  // value=2
    A5: s16[N6],  // shape=1 strides=1 offset=2 data=rich
    inout O8: bf16[N9],  // shape=4 strides=1 offset=8 data=whole
    A10: bf16[N11],  // shape=2 strides=1 offset=2 data=rich
    inout O13: bf16[N14,2],  // shape=62,2 strides=8,1 offset=0 data=whole
    A16: s4[N17,N18],  // shape=48,768 strides=768,1 offset=0 data=whole
    A20: s4[N21,N22],  // shape=24,263 strides=288,1 offset=0 data=rich
    A23: s32[N24,N25,N26],  // shape=153,2,1 strides=8,4,1 offset=0 data=rich
    A27: s32[N28,N29,N30],  // shape=19,4,2 strides=16,4,1 offset=0 data=rich
    A31: s32[N32],  // shape=48 strides=1 offset=0 data=rich
    A33: s32[N34,2,N35],  // shape=9,2,256 strides=512,256,1 offset=0 data=whole
    inout O36: s32[96,N37],  // shape=96,32 strides=32,1 offset=16 data=rich
) grid(2, 2) threads(64) {
    let i2 = s64(n1);
    let i4 = s64(n3);
    if bool(block.x) {
        reg r7: bf16[1] = scan_sum(bf16(tile(A5, (1,), (0,))), 0);
        copy(r7, tile(O8, (1,), ((block.x+2*block.y),)));
    } else {
        reg r12: bf16[31,1];
        copy(compose(broadcast(A10[i2..(i2+1)], (31,)), ((1,31),(1,1)):((32,1),(32,32))), r12);
        copy(r12, tile(O13, (31,1), (block.x,block.y)));
    }
    reg r15: s32[48,16] = 6;
    shared t19: s4[192,48] = transpose(tile(A16, (48,192), (((i4*5+0)%1),0)));
    mma(r15, transpose(t19), s4(r15[(i4%33)..((i4%33)+16),(block.y%3-1)..((block.y%3-1)+192)] > 0));
    compose(r15, ((128,),(1,2),(3,)):((6,),(1,1),(2,))) = scan_xor((A23[(i2%26)..((i2%26)+128),0..(0+2),(i4%3-1)..((i4%3-1)+3)] * tile(A27, (128,2,3), (0,1,0))), 0);
    r15 = (min(tile(r15, (12,16), (block.x,0))[(s64(tile(A31, (48,), (i4,)))%14-1),_], reduce_or(reshape(tile(A33, (3,1,256), (0,(block.x%2),(i4%1))), (48,16)), 0)) & 5);
    copy(r15, tile(O36, (48,16), (block.x,block.y)));
}

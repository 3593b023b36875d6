# The layout builtins through `tlc eval`: each prints the text given, which reads back as itself, or is refused.
set -u
passed=0 failed=0
verdict() { # OK DESCRIPTION
    if [ "$1" = 0 ]; then passed=$((passed + 1)); else failed=$((failed + 1)) && echo "$2"; fi
}

while IFS='|' read -r expression expected; do
    got=$("$TLC" eval "$expression" 2>&1)
    [ "${got// /}" = "$expected" ] && [ "$("$TLC" eval "$got" 2>&1)" = "$got" ]
    verdict $? "$expression gives $got, not $expected, or that does not read back"
done <<'END'
size((4,(2,3)):(1,(4,8)), 1, 1)|3
cosize((4,8):(1,5))|39
cosize(compose(swizzle(2,0,2), (4,4):(0,0)))|1
(rank(8:1), depth(((2,2),4)), shape((4,(2,3)):(1,(4,8))), stride((4,(2,3))))|(1,2,(4,(2,3)),(1,(4,8)))
offsets((2,2):(2,1))|(0,2,1,3)
(is_injective((2,2):(1,4)), is_bijective((2,2):(1,4)))|(true,false)
((4,(2,3)):(6,(3,1)))(1,(1,2))|11
swizzle(2,3,3)(64)|72
row_major((4,(2,3)))|(4,(2,3)):(6,(3,1))
coalesce((2,(1,6)):(1,(6,2)))|12:1
coalesce_modes(((2,2),(2,3)))|(4,6):(1,4)
filter((4,2,3):(1,0,4))|12:1
select(make_layout(4:1, 2:8, 3:16), 2, 0)|(3,4):(16,1)
mode(group((2,3,4), 1, 3), 1)|(3,4):(2,6)
compose((6,2):(8,2), (4,3):(3,1))|((2,2),3):((24,2),8)
compose((8,8):(8,1), [_, 4:2])|(8,4):(8,2)
compose(swizzle(1,0,-2), swizzle(2,1,3))|compose(swizzle(1,0,-2),swizzle(2,1,3))
compose(swizzle(3,3,3), swizzle(3,3,3))|swizzle(0,0,0)
coalesce(compose((4,4):(4,1), swizzle(2,0,2)))|compose(swizzle(2,0,-2),(4,4):(4,1))
complement(4:2, 24)|(2,3):(1,8)
complement(compose(swizzle(1,0,1), 4:2), 24)|(2,3):(1,8)
right_inverse(compose(swizzle(3,3,3), (4,64):(64,1)))(72)|1
left_inverse((4,2):(2,1))|(2,4):(4,1)
zipped_divide((8,8), (2,4))|((2,4),(4,2)):((1,8),(2,32))
flat_product((2,2), (3,4))|(2,2,3,(2,2)):(1,2,2,(1,4))
logical_product((2,2):(1,3), 4:1)|((2,2),4):((1,3),6)
tile_to_shape((2,2), (4,6), (1,0))|((2,2),(2,3)):((1,12),(2,4))
upcast(k_major(bf16, 128), 2) == k_major(f32, 128)|true
k_major(f16, 128)|compose(swizzle(3,3,3),(8,64):(64,1))
mn_major(e4m3, 32)|compose(swizzle(1,4,3),(32,8):(1,32))
mma_atom_for(s8, u8, s32, 75)|mma.m8n8k16.s32.s8.u8.s32
mma.m16n8k8.f32.tf32.tf32.f32.A_type|tf32
mma.m8n8k4.row.col.f32.f16.f16.f32.lanes|(4,2):(1,16)
tiled_mma(mma.m16n8k16.f32.f16.f16.f32, (2,2), [_, 32]).tile|(32,32,16)
tiled_mma(fma.f32, compose(swizzle(1,0,1), (2,2)), [(2,2):(2,1)])|tiled_mma(fma.f32,compose(swizzle(1,0,1),(2,2,1):(1,2,0)),[(2,2):(2,1),2,1])
tiled_mma(fma.f32, compose(swizzle(1,0,1), (2,2))).C|compose((4,(1,1,1)):(1,(0,0,0)),swizzle(1,0,1))
tiled_copy(ldmatrix.x4.trans, (32,4,1,1):(4,1,0,0), (2,2,1,4):(1,2,4,4), (64,32), e4m3).tile|(64,32)
tiled_copy(cp.async.b128, (32,8):(8,1), (1,8), f16)|tiled_copy(cp.async.b128,(32,8):(8,1),(1,8),f16)
tiled_copy(auto, 2, 2, [(2,2):(2,1)])|tiled_copy_tv(auto,(2,2):(1,2),(4,))
tiled_copy(ldmatrix.x2, mma.m16n8k8.f32.f16.f16.f32.A).tv == mma.m16n8k8.f32.f16.f16.f32.A|true
source_tv(ldmatrix.x4, f16)|(32,8):(8,1)
partition((16,8):(8,1), mma.m16n8k8.f32.f16.f16.f32.A, 0)|(0,1,64,65)
partition((16,8):(1,16), mma.m16n8k8.f32.f16.f16.f32.A, 0)|(0,16,8,24)
partition((4,4):(4,1), tiled_copy(auto, (2,2), (1,2)), 3)|(6,7,14,15)
partition((4,4):(4,1), (4,4):(4,1))|(4,4):(1,4)
END

while IFS='|' read -r expression expected; do
    got=$("$TLC" eval "$expression" 2>&1)
    [ $? = 1 ] && [[ $got == *"$expected"* ]]
    verdict $? "$expression gives $got, not an error with: $expected"
done <<'END'
compose((4,6,8):(2,3,5), 6:3)|the law breaks at index
compose((6,2):(1,7), (3,2):(2,3))|the law breaks at index 5
complement((3,4):(2,4), 48)|indices 2 and 3 both give 4
logical_divide(12:1, (2,2):(1,3))|leave out index 2
(4,8):(1,4,32)|do not nest alike
(4,0):(1,4)|at least 1
(1<<40, 1<<40):(1,1)|too large
offsets(1<<40)|one by one
swizzle(3,3,2)|overlap
(8:1)(8)|outside the shape
upcast(k_major(f16, 128), 16)|keeps only runs of 8
tile_to_shape((8,64), (12,64))|12 is no multiple of 8
tiled_mma(fma.f32, (2,2):(1,1))|gives 1 at both index
tiled_mma(fma.f32, (64,64))|at most 1024
tiled_mma(mma.m16n8k16.f32.f16.f16.f32, (2,2), [48])|no multiple of 32
tiled_mma(fma.f32).D|it has A, B, C
tiled_copy(cp.async.b128, (32,8), (1,4), f16)|moves 8 values of f16
tiled_copy(ldmatrix.x4, (4,4), (1,8))|whole warps
tiled_copy(auto, (4,4), (1,8), (8,8))|cover 128 elements
partition((16,8), mma.m16n8k8.f32.f16.f16.f32.A, 32)|no thread 32
mma_atom_for(e4m3, e4m3, f32)|needs sm_89
mma.m16n8k32.f32.f16.f16.f32|m16n8k16, m16n8k8
mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32|is written 'mma.m16n8k8.f32.f16.f16.f32'
wgmma.m64n40k32.s32.s8.s8|8, 24 or a multiple of 16
ldmatrix.x4.tran|did you mean 'ldmatrix.x4.trans'
END

[ "$("$TLC" eval --json '(2,2):(2,1)')" = '{"text": "(2,2):(2,1)", "mode_sizes": [2, 2], "values": [0, 2, 1, 3]}' ]
verdict $? "the JSON of a layout has changed"
echo "$passed passed, $failed failed"
[ $failed = 0 ]

// Attention for one new token of each sequence, over a paged cache. G query heads share each head of the cache.
// A block takes CHUNK pages, and the last block of a sequence to finish joins their results.
// test: -D D=64 -D G=4 -D PAGE=16 -D CHUNK=3
// test: --arch sm_90a -D CHUNK=2
import "online_softmax.tl";

const D = 128;
const G = 8;
const PAGE = 64;
const CHUNK = 16 tune(8, 16, 32);
const HEADS = ceil_div(G, 8) * 8;  // the tensor cores' N

kernel decode_attention(Q: bf16[B,H,G,D], K: bf16[POOL,H,PAGE,D], V: bf16[POOL,H,PAGE,D], table: s32[B,PAGES],
                        lengths: s32[B], out O: bf16[B,H,G,D], scale: f32,
                        scratch parts: f32[B*H,ceil_div(PAGES,CHUNK),D+2,HEADS], scratch zeroed arrivals: u32[B*H])
    grid(B * H, ceil_div(PAGES,CHUNK))
{
    let (b, h) = (block.x / H, block.x % H);
    let length = min(lengths[b], PAGES * PAGE);
    let chunks = max(ceil_div(length, CHUNK * PAGE), 1);
    if block.y >= chunks { return; }

    let q = signed_like(load(tile(Q[b,h,_,_], (HEADS,D), (0,0))), scale);
    reg o: f32[D,HEADS] = 0;
    reg top: f32[1,HEADS] = lowest(f32);
    reg total: f32[1,HEADS] = 0;
    for j in block.y * CHUNK..min((block.y + 1) * CHUNK, ceil_div(length,PAGE)) {
        let (page, left) = (table[b,j], length - j * PAGE);
        let k = tile(K[page,h,0..left,_], (PAGE,D), (0,0));
        let v = tile(V[page,h,0..left,_], (PAGE,D), (0,0));
        reg s: f32[PAGE,HEADS] = 0;
        mma(s, k, q);
        let (p, fade) = weigh(where(coord(s,0) < left, s, -inf), exponent_scale(scale), top, 0);
        total = total * fade + reduce_sum(p, 0);
        o *= fade;
        mma(o, transpose(v), transpose(bf16(p)));
    }

    let own = parts[block.x,block.y,_,_];
    own[0..D,_] = o;
    own[D..D+1,_] = top;
    own[D+1..D+2,_] = total;
    if last_arrival(arrivals[block.x], chunks) {
        reg joined: f32[D,HEADS] = 0;
        reg peak: f32[1,HEADS] = lowest(f32);
        reg weight: f32[1,HEADS] = 0;
        for c in 0..chunks { peak = max(peak, parts[block.x,c,D..D+1,_]); }
        for c in 0..chunks {
            let fade = exp2(parts[block.x,c,D..D+1,_] - peak);
            joined += parts[block.x,c,0..D,_] * fade;
            weight += parts[block.x,c,D+1..D+2,_] * fade;
        }
        copy(transpose(bf16(where(weight > 0, joined * (1 / weight), 0))), tile(O[b,h,_,_], (HEADS,D), (0,0)));
    }
}

check decode_attention(B=3, H=2, POOL=3 * CHUNK + 7, PAGES=CHUNK + 2, scale=0.1) {
    table[b,p] = POOL - 1 - (B * p + b);
    lengths[b] = where(b == 0, 1, PAGES * PAGE / b - 5);
    // What lies past a sequence's length must not be read.
    let is_live[p,r] = (POOL - 1 - p) / B * PAGE + r < lengths[(POOL - 1 - p) % B];
    K[p,h,r,d] = where(is_live[p,r], K[p,h,r,d], nan);
    V[p,h,r,d] = where(is_live[p,r], V[p,h,r,d], nan);
    let L[b,h,g,j] = scale * sum(d, Q[b,h,g,d] * K[table[b,j / PAGE], h, j % PAGE, d]);
    let top[b,h,g] = max(j in 0..lengths[b], L[b,h,g,j]);
    let total[b,h,g] = sum(j in 0..lengths[b], exp(L[b,h,g,j] - top[b,h,g]));
    let P[b,h,g,j] = exp(L[b,h,g,j] - top[b,h,g]);
    O[b,h,g,d] = sum(j in 0..lengths[b], P[b,h,g,j] * V[table[b,j / PAGE], h, j % PAGE, d]) / total[b,h,g];
}

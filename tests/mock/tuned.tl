// For testing the tuner. Some candidates do not compile, and some compute something else.
const TILE = 256 tune(256, 1024, 512, 0);
const WRONG = 0 tune(1, 0);
assert TILE > 0, "a tile must not be empty";

kernel double(X: f32[N], out Y: f32[N]) grid(ceil_div(N, TILE)) threads(128) {
    reg x: f32[TILE];
    copy(tile(X, (TILE,), (block.x,)), x);
    copy(x * f32(2 + WRONG), tile(Y, (TILE,), (block.x,)));
}

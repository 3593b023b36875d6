kernel k(A: f16[M,K] @ M:1, //~ ERROR rank 1
         B: f16[8,8] @ (8,4):(4,1), //~ ERROR has size 4
         C: f16[M,K] @ (M,K):(1,2,3), //~ ERROR do not nest alike
         D: f16[4,4] @ (4,4):(-4,1)) //~ ERROR
    threads(32) {}

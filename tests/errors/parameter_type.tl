kernel k(A: half[M], //~ ERROR unknown name
         B: 16[M]) //~ ERROR expected a type
    threads(32) {}

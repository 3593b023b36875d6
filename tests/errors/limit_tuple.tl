fn double(t, n) = if n == 0 { t } else { double((t, t), n - 1) }; //~ ERROR limit of 4096
const A = double(1, 60);

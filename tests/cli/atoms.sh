# Every atom, in the simulator and through ptxas.
tests/atoms/run cpu

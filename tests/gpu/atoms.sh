# Every atom that this GPU has.
tests/atoms/run gpu

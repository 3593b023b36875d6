"""Kernels under torch.distributed."""

import os
import subprocess
import sys
from pathlib import Path

PLAIN = Path(__file__).parents[1] / "mock/kernels.ptx"
RANK = """
import sys, tlc, torch, torch.distributed as group
rank = int(sys.argv[1])
group.init_process_group("gloo", init_method="file://" + sys.argv[2], rank=rank, world_size=2)
device = f"cuda:{rank % torch.cuda.device_count()}" if torch.cuda.is_available() else "cpu"
y = tlc.load(sys.argv[3]).scale.custom_op("tlc_test::scale")(torch.ones(2, 2, device=device), rank + 1.0).cpu()
group.all_reduce(y)
assert (y == 3).all()
group.destroy_process_group()
"""


def test_one_process_for_each_gpu(torch, tmp_path):
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    command = ["timeout", "90", sys.executable, "-c", RANK]
    ranks = [subprocess.Popen([*command, rank, tmp_path / "meeting", PLAIN], env=environment) for rank in "01"]
    assert [rank.wait() for rank in ranks] == [0, 0]

"""The cluster of virtual machines that tests/cluster/enter has put us on."""

import contextlib
import os
from pathlib import Path

from cluster import BrokenError, Cluster


class Machines(Cluster):
    gap = 2
    # An emulated machine computes slowly, and may stand still for seconds.
    options = ("--auto-resume-hang=30s", "--ckpt-interval=8s")
    step_ms = 2000
    steps_for_each = 20

    def __init__(self):
        self.environment = dict(os.environ)
        self.dir = Path(os.environ["SANDBOX_DIR"])
        self.home = Path(os.environ["WORK"])
        self.nodes = os.environ["SANDBOX_NODES"].split()
        self.proctrack = os.environ["SANDBOX_PROCTRACK"]
        for node in self.nodes:
            self.on(node, "sh", "-c", "echo poll_interval: 5s >/etc/autoresume.yaml && sync")

    def on(self, machine, *command):
        return self.sandbox("on", machine, "--", *command)

    def processes(self, *names):
        """Each as its node, that node's boot, and its pid."""
        found = []
        script = "cat /proc/sys/kernel/random/boot_id && ps -e -o pid=,state=,comm=,args="
        for node in self.nodes:
            boot, *lines = self.on(node, "sh", "-c", script).splitlines()
            for pid, state, name in (line.split(maxsplit=2) for line in lines):
                is_slurms_own = name.endswith("slurmstepd infinity")  # it holds the cgroups
                if state != "Z" and name.startswith(names) and not is_slurms_own:
                    found.append((node, boot, pid))
        return found

    def signal(self, process, number):
        node, _, pid = process
        with contextlib.suppress(BrokenError):
            self.on(node, "kill", f"-{number}", pid)
            return True
        return False

    def controller_log(self):
        return self.on("head", "cat", "/var/log/slurm/slurmctld.log")

    def stop(self):
        for node in self.nodes:
            self.on(node, "rm", "/etc/autoresume.yaml")

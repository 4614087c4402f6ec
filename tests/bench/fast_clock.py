"""Builds fast_clock.c into a copy of the staged installation, and tells its time."""

import shutil
import time

from harness import output_of


class FastClock:
    def __init__(self, stage, speed):
        self.speed = speed
        folder = stage.folder / f"fast{next(stage.numbers)}"
        shutil.copytree(stage.folder / "root", folder, symlinks=True)
        self.plugin = next(folder.rglob("slurm/autoresume.so"))
        output_of(["make", "tests/bench/fast-clock.so"])
        self.library = shutil.copy("tests/bench/fast-clock.so", folder)
        # These start with a cleaned environment, so LD_PRELOAD does not reach them.
        for program in folder.rglob("autoresume/autoresume-*"):
            output_of(["patchelf", "--add-needed", self.library, program])
        self.origin = time.time()
        origins = f"{self.origin * 1e9:.0f} {time.monotonic_ns()}"
        (folder / "fast-clock.conf").write_text(f"{speed} {origins}\n")

    def now(self):
        return self.origin + (time.time() - self.origin) * self.speed

    def sleep_until(self, moment):
        time.sleep(max(moment - self.now(), 0) / self.speed)

#!/usr/bin/env python3
"""A stand-in for the network between one node and the coordinator, on loopback.

    relay.py NODE COMMAND...

Runs COMMAND, an srun, with its agents' way to the coordinator led through this process. While the
file `cut-off` exists, nothing passes to or from NODE: if the file says `reset` its connections are
closed, and otherwise they fall silent.
"""

import asyncio
import contextlib
import os
import sys
from pathlib import Path

node, *command = sys.argv[1:]
secret, proof, port, _ = os.environ["SLURM_AUTORESUME_CONTACT"].split(",")
cut = Path("cut-off")


async def until_whole():
    while cut.exists():
        if cut.read_text().startswith("reset"):
            raise ConnectionResetError
        await asyncio.sleep(0.1)


async def carry(data, source, sink, cuttable):
    with contextlib.suppress(OSError), contextlib.closing(sink):
        while True:
            if cuttable:
                await until_whole()
            sink.write(data)
            data = await source.read(1 << 16)
            if not data:
                break
        if cuttable:
            await until_whole()


async def serve(from_agent, to_agent):
    with contextlib.suppress(OSError), contextlib.closing(to_agent):
        hello = await from_agent.read(1 << 16)
        cuttable = node.encode() + b"\0" in hello
        if cuttable:
            await until_whole()
        from_coordinator, to_coordinator = await asyncio.open_connection("127.0.0.1", int(port))
        await asyncio.gather(
            carry(hello, from_agent, to_coordinator, cuttable),
            carry(b"", from_coordinator, to_agent, cuttable),
        )


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    contact = f"{secret},{proof},{server.sockets[0].getsockname()[1]},127.0.0.1"
    step = await asyncio.create_subprocess_exec(
        *command, env={**os.environ, "SLURM_AUTORESUME_CONTACT": contact}
    )
    os._exit(await step.wait())


asyncio.run(main())

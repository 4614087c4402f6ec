"""Runs the real torchrun, with its store on loopback. It takes torchrun's arguments.

torchrun's store listens on all interfaces, and no option changes that. It does share a server that
its process already has on the same port, so the first node starts one on a socket bound here.
"""

import argparse
import socket

from torch.distributed import TCPStore, run

parser = argparse.ArgumentParser(allow_abbrev=False, add_help=False)
parser.add_argument("--node-rank", type=int, required=True)
parser.add_argument("--master-port", type=int, required=True)
args, _ = parser.parse_known_args()

if args.node_rank == 0:
    store = TCPStore(
        "127.0.0.1",
        args.master_port,
        is_master=True,
        wait_for_workers=False,
        multi_tenant=True,
        master_listen_fd=socket.create_server(("127.0.0.1", args.master_port)).detach(),
    )
run.main()

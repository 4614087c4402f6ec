#!/usr/bin/env python3
"""Sends what it should not to the agent or the coordinator of a test's job.

    bad_peer.py agent|coordinator ACT ADDRESS

ADDRESS is the job's AUTORESUME_SOCKET, or its coordinator's port on 127.0.0.1. A coordinator is
offered $SECRET. Each act prints what came of it.
"""

import itertools
import os
import random
import select
import socket
import struct
import sys
import time

HEADER = struct.Struct("<HHIIIqqq")
ATTACH, STAGE_OPEN, HELLO, ASKED, SCRIPT_ENDED, FINISH = 1, 8, 64, 71, 72, 109
NAMES = {32: "attached", 33: "refused", 41: "stage", 96: "welcomed"}
PATIENCE = 60

target, act, address = sys.argv[1:]
secret = os.environ.get("SECRET", "")


def message(kind, *fields, version=1, length=None, a=0, b=0):
    text = b"".join(field.encode() + b"\0" for field in fields)
    size = len(text) if length is None else length
    return HEADER.pack(version, kind, size, 0, 0, 0, a, b) + text


def opening(**changes):
    if target == "agent":
        return message(ATTACH, "", "", b=1, **changes)
    return message(HELLO, secret, "elsewhere", **changes)


def connect():
    if target == "coordinator":
        return socket.create_connection(("127.0.0.1", int(address)), PATIENCE)
    peer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    peer.connect("\0" + address)
    peer.settimeout(PATIENCE)
    return peer


def exchange(data):
    with connect() as peer:
        try:
            peer.sendall(data)
            reply = peer.recv(1 << 16)
        except ConnectionError:
            return "closed"
        except socket.timeout:
            return "ignored"
    return NAMES.get(HEADER.unpack_from(reply)[1], "answered") if reply else "closed"


def greet():
    print(exchange(opening()))


def command():
    if target == "agent":
        print(exchange(message(STAGE_OPEN, "uninvited")))
    else:
        print(exchange(opening(a=1) + message(ASKED) + message(SCRIPT_ENDED)))


def garbage():
    noise = random.Random(1)
    cases = [noise.randbytes(noise.randrange(HEADER.size, 4000)) for _ in range(200)]
    cases += [opening(version=2), opening()[:-1] + b"x", message(FINISH), message(0xFFFF)]
    print(*sorted({exchange(case) for case in cases}))


def oversized():
    sizes = (16385, 100_000)
    cases = [opening(length=size).ljust(HEADER.size + size, b"\0") for size in sizes]
    cases.append(opening(length=0xFFFFFFFF))
    print(*sorted({exchange(case) for case in cases}))


def slow():
    """Keeps 300 connections that never finish a message, and replaces those that are closed."""
    start = opening(length=16000)[: HEADER.size]
    peers = []
    for turn in itertools.count():
        while len(peers) < 300:
            peers.append(connect())
            if target == "coordinator" and len(peers) % 2:
                peers[-1].sendall(start)
        if turn == 0:
            print("holding", flush=True)
        time.sleep(1)
        for closed in select.select(peers, [], [], 0)[0]:
            peers.remove(closed)
            closed.close()


def dawdle():
    """Sends a byte a second, for as long as it is let."""
    with connect() as peer:
        for byte in opening(length=16000).ljust(PATIENCE, b"x")[:PATIENCE]:
            if select.select([peer], [], [], 1)[0]:
                print("closed")
                return
            peer.send(bytes([byte]))
    print("tolerated")


{each.__name__: each for each in (greet, command, garbage, oversized, slow, dawdle)}[act]()

#!/usr/bin/env python3
"""Decrypt a container without simeck-mpi, following docs/reference/format.md and older-formats.md.

Needs numpy, cryptography, xxhash and zstandard, and for formats 1 and 2 h5py. It is meant to be
read, starting at reader/container.py: it is slow, its ciphers do not run in constant time, and it
leaves a partial output behind if it meets damage that it cannot mend. Of an archive's attributes
it restores only those named user.*, and it makes no devices.

    read_container.py scan.h5 scan.nii --key my.key
"""

import argparse
import os
import struct
import sys
from pathlib import Path

from reader.basics import ContainerError
from reader.container import Container
from reader.keys import key_holder, passphrase_holder
from reader.tree import restore_tree, write_file


def main() -> None:
    parser = argparse.ArgumentParser(description="Decrypt a simeck-mpi container.")
    parser.add_argument("container", help="a file, or the directory of a set")
    parser.add_argument("output", type=os.fsencode, help="a file or directory that does not exist")
    keys = parser.add_mutually_exclusive_group(required=True)
    keys.add_argument("-k", "--key", type=Path, help="a key file, or an X25519 private key")
    keys.add_argument("--passphrase-file", type=Path)
    args = parser.parse_args()
    try:
        holder = key_holder(args.key) if args.key else passphrase_holder(args.passphrase_file)
        container = Container(args.container, holder)
        if container.header.content == "tree":
            restore_tree(container, args.output)
        else:
            write_file(container, args.output, 0, container.header.sizes["data"])
    except (ContainerError, OSError, KeyError, ValueError, struct.error) as error:
        sys.exit(f"read_container.py: {error}")


if __name__ == "__main__":
    main()

"""Makes the folder that tree-v3.h5 holds: sample_tree.py FOLDER."""

import os
import struct
import sys
from pathlib import Path

top = Path(sys.argv[1])
(top / "sub").mkdir(parents=True)
(top / "bytes").write_bytes(bytes(i % 251 for i in range(10_000)))
(top / "sub/numbers").write_bytes(b"".join(struct.pack("<I", 1009 * i) for i in range(32_000)))
# The hole comes first and is longer than a page of the table, so that page is not stored.
with (top / "a-hole").open("wb") as sparse:
    sparse.seek(65 << 20)
    sparse.write(b"end")
(top / "link").symlink_to("bytes")
os.link(top / "bytes", top / "sub/twin")
os.mkfifo(top / "pipe")

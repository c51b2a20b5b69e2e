"""The keys of other programs, through the package."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import simeck_mpi
from conftest import program


@pytest.mark.parametrize("passphrase", ["", "some words"])
@pytest.mark.parametrize("maker", ["ssh-keygen", "crypt4gh-keygen"])
def test_a_key_opens_as_its_own_program_made_it(maker, passphrase):
    if maker == "ssh-keygen":
        subprocess.run([maker, "-qt", "ed25519", "-N", passphrase, "-f", "id"], check=True)
    else:
        words = [Path(sys.executable).with_name(maker), "--sk", "id", "--pk", "id.pub"]
        subprocess.run(
            words + ([] if passphrase else ["--nocrypt"]),
            input=f"{passphrase}\n".encode() * 2,
            start_new_session=True,
            check=True,
        )
    Path("text").write_text("hello")
    program("encrypt", "text", "-r", "id.pub")
    descriptors = len(os.listdir("/proc/self/fd"))
    with simeck_mpi.Container("text.h5", key="id", key_passphrase=passphrase or None) as opened:
        assert opened.open().read() == b"hello"
        if not passphrase:
            assert pickle.loads(pickle.dumps(opened)).open().read() == b"hello"
    if passphrase:
        with pytest.raises(ValueError, match="protected"):
            simeck_mpi.Container("text.h5", key="id")
        assert len(os.listdir("/proc/self/fd")) == descriptors

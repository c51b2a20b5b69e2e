#include "support/sandbox.hpp"

TEST_CASE("keygen writes a private key and never replaces a file") {
    const Sandbox box;
    box.ok("simeck-mpi keygen -o new.key").says("wrote key");
    CHECK(box.ok("stat -c %a new.key").out == "600\n");
    const std::string key = box.read("new.key");
    box.fails(2, "simeck-mpi keygen -o new.key --force", "never replaces");
    CHECK(box.read("new.key") == key);

    box.write("pair.pub", "someone's");
    box.fails(2, "simeck-mpi keygen -o pair --x25519", "pair.pub");
    box.fails(5, "simeck-mpi keygen -o missing/new.key", "missing");
    CHECK(box.listing() == "k new.key pair.pub");
}

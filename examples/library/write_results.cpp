// Writes a simulation's steps into a new container. It needs only a public key.
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include <simeck/container.hpp>

int main(int argc, char** argv) try {
    if (argc != 3) {
        std::fputs("usage: write-results CONTAINER KEY_FILE\n", stderr);
        return 2;
    }
    auto out = simeck::ContainerWriter::create(argv[1], {simeck::Key::from_file(argv[2])});
    for (int step = 1; step <= 3; ++step) {
        const std::vector<double> field(1000, step);
        out.file("step/" + std::to_string(step) + ".bin").write(std::as_bytes(std::span(field)));
    }
    out.commit();
    return 0;
} catch (const simeck::ContainerError& error) {
    std::fprintf(stderr, "write-results: %s\n", error.what());
    return 1;
}

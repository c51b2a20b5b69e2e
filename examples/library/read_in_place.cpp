// Prints a container's file, or one file of its tree, with no plaintext on disk.
#include <cstdint>
#include <cstdio>
#include <vector>

#include <simeck/container.hpp>

int main(int argc, char** argv) try {
    if (argc != 3 && argc != 4) {
        std::fputs("usage: read-in-place CONTAINER KEY_FILE [PATH]\n", stderr);
        return 2;
    }
    const auto container = simeck::Container::open(argv[1], simeck::Key::from_file(argv[2]));
    const auto file = argc == 4 ? container.file(argv[3]) : container.file();
    std::vector<std::uint8_t> bytes(1 << 20);
    for (std::uint64_t offset = 0; offset < file.size(); offset += bytes.size()) {
        const std::size_t count = file.read_at(offset, bytes);
        if (std::fwrite(bytes.data(), 1, count, stdout) != count) return 1;
    }
    return std::fflush(stdout) == 0 ? 0 : 1;
} catch (const simeck::ContainerError& error) {
    std::fprintf(stderr, "read-in-place: %s\n", error.what());
    return 1;
}

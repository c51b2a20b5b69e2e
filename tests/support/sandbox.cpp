#include "support/sandbox.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "core/base/text.hpp"

using simeck::shell_word;

namespace {

std::string read_path(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::ostringstream content;
    content << file.rdbuf();
    return content.str();
}

std::string capture(const std::string& command) {
    std::string output;
    std::FILE* pipe = popen(command.c_str(), "r");
    for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
    pclose(pipe);
    return output;
}

}  // namespace

const Ran& Ran::says(std::string_view text) const {
    INFO(transcript << "should say: " << text);
    CHECK((out + err).find(text) != std::string::npos);
    return *this;
}

const Ran& Ran::never_says(std::string_view text) const {
    INFO(transcript << "should not say: " << text);
    CHECK((out + err).find(text) == std::string::npos);
    return *this;
}

std::string Ran::json(const std::string& expression) const {
    const Sandbox box;
    box.write("document", out);
    box.write("query.py",
              "import json\nj = json.load(open('document'))\nprint((" + expression + "), end='')");
    INFO(transcript);
    return box.ok("$PYTHON -S query.py").out;
}

Sandbox::Sandbox() {
    root_ = (std::filesystem::temp_directory_path() / "simeck-test-XXXXXX").string();
    REQUIRE(mkdtemp(root_.data()) != nullptr);
    folder_ = root_ + "/box";
    std::filesystem::create_directory(folder_);
    write("k", read_path(SIMECK_SOURCE_DIR "/tests/data/test.key"));
    std::filesystem::permissions(path("k"), std::filesystem::perms(0600));
}

Sandbox::~Sandbox() {
    const std::string root = shell_word(root_);
    capture("chmod -R u+rwX " + root + " 2>&1; rm -rf " + root);
}

Ran Sandbox::run(const std::string& line, int timeout_s) const {
    std::ofstream(root_ + "/line") << "set -eo pipefail\n. " << shell_word(SIMECK_TEST_ENVIRONMENT)
                                   << "\ncd " << shell_word(folder_) << "\n"
                                   << line << "\n";
    const std::string command = "cd " + shell_word(root_) + " && timeout -k 5 " +
                                std::to_string(timeout_s) + " bash line </dev/null >out 2>err";
    const int status = std::system(command.c_str());
    Ran ran{WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_path(root_ + "/out"),
            read_path(root_ + "/err")};
    ran.transcript = "$ " + line + "\n" + ran.out.substr(0, 4000) + ran.err.substr(0, 4000) +
                     "[exit " + std::to_string(ran.code) + "]\n";
    return ran;
}

Ran Sandbox::ok(const std::string& line, int timeout_s) const {
    Ran ran = run(line, timeout_s);
    INFO(ran.transcript);
    REQUIRE(ran.code == 0);
    return ran;
}

Ran Sandbox::fails(int code, const std::string& line, std::string_view text) const {
    Ran ran = run(line);
    INFO(ran.transcript);
    REQUIRE(ran.code == code);
    constexpr std::string_view marker = "simeck-mpi: error: ";
    CHECK(ran.err.find(marker) != std::string::npos);
    CHECK(ran.err.find(marker) == ran.err.rfind(marker));
    ran.says(text);
    return ran;
}

std::string Sandbox::as_plain_user() const {
    if (geteuid() != 0) return "simeck-mpi ";
    // A copy, since the build may lie where only root can go.
    ok(R"(chmod 755 ..; cp -r "$BUILD"/{simeck-mpi,libexec} ..; chown -hR 65534:65534 .)");
    return "setpriv --reuid 65534 --regid 65534 --clear-groups ../simeck-mpi ";
}

void Sandbox::write(const std::string& name, std::string_view content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream file(path(name), std::ios::binary);
    REQUIRE(file.write(content.data(), static_cast<std::streamsize>(content.size())).flush());
}

void Sandbox::write_random(const std::string& name, uint64_t size, uint64_t seed) const {
    std::mt19937_64 random(seed);
    std::vector<uint64_t> words(size / 8 + 1);
    for (uint64_t& word : words) word = random();
    write(name, {reinterpret_cast<const char*>(words.data()), size});
}

std::string Sandbox::read(const std::string& name) const {
    INFO(name);
    REQUIRE(exists(name));
    return read_path(path(name));
}

bool Sandbox::exists(const std::string& name) const {
    return std::filesystem::exists(std::filesystem::symlink_status(path(name)));
}

std::string Sandbox::listing() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
        names.insert(entry.path().filename().string());
    }
    return simeck::join({names.begin(), names.end()}, " ");
}

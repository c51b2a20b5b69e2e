#include <unistd.h>

#include "command.hpp"
#include "core/base/text.hpp"
#include "mount/mount.hpp"
#include "options/key_options.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

class Mount : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "What to show", &input_, true},
            {"DIR", "", "An empty directory, which is made if it is missing", &folder_, true}};
        keys_.declare(options);
        options.push_back({"--foreground", "",
                           "Stay until it is unmounted or a signal comes, and say why reads fail",
                           &foreground_});
        return {.name = "mount",
                .task = UserTask::read,
                .summary = "Show a container as a read-only directory",
                .details =
                    "Only you can enter it, and no plaintext is written to disk. It returns once "
                    "the directory is ready; 'fusermount3 -u DIR' ends it. It needs FUSE.",
                .examples = {"simeck-mpi mount study.h5 view -k my.key"},
                .options = options};
    }

    void run(Session& session) override {
        if (session.world.size() > 1) {
            throw Error(ErrorKind::usage, "a mount is one process, on one host",
                        "run it without a launcher, "
                        "or as one task on each host with SIMECK_MPI_ALONE=1");
        }
        const std::vector<int> inherited = inherited_descriptors();
        ServeFiles& serve = load_fuse_module();
        const bool must_make = !has_empty_folder();
        Console& console = session.console;
        const Contents contents(open_container(input_, keys_.load(session), console), console);
        SystemLog log;
        const auto files =
            files_of(contents, console, foreground_ ? static_cast<Reporter&>(console) : log);

        // fusermount3 needs the right to write to the directory, which a umask could take away.
        umask(077);
        if (must_make && mkdir(folder_.c_str(), 0700) != 0) throw system_error("create", folder_);
        // The path is absolute, since the server leaves this directory and must still unmount.
        const std::string place = real_path(folder_).value_or(folder_);
        const int failure = serve(*files, real_path(input_).value_or(input_), place, [&] {
            const pid_t server = foreground_ ? getpid() : fork_into_background(inherited);
            if (server != 0) announce(console, server);
            return foreground_ || server == 0;
        });
        if (failure == not_mounted) {
            if (must_make) rmdir(folder_.c_str());
            throw refusal();
        }
        if (failure != 0) throw system_error("serve", folder_, failure);
    }

private:
    [[nodiscard]] std::string unmount_line() const {
        return "fusermount3 -u " + shell_word(folder_.starts_with('-') ? "./" + folder_ : folder_);
    }

    /// Gives false if the folder is missing. Throws if it is not an empty directory.
    [[nodiscard]] bool has_empty_folder() const {
        std::optional<FileStatus> status;
        try {
            status = status_of(folder_);
        } catch (const Error& error) {
            if (error.error_number() != ENOTCONN) throw;
            throw Error(ErrorKind::system, quote(folder_) + " holds a mount whose process has died",
                        "run: " + unmount_line());
        }
        if (!status) return false;
        if (!status->is_directory()) {
            throw Error(ErrorKind::usage, quote(folder_) + " is not a directory",
                        "give a new or empty one");
        }
        if (!File(folder_, O_RDONLY | O_DIRECTORY).names().empty()) {
            throw Error(
                ErrorKind::usage, quote(folder_) + " is not empty",
                "give a new or empty directory; if it holds a mount, run: " + unmount_line());
        }
        return true;
    }

    [[nodiscard]] Error refusal() const {
        const bool has_device = access("/dev/fuse", R_OK | W_OK) == 0;
        return {ErrorKind::system, "FUSE refused to mount on " + quote(folder_),
                has_device ? "install fusermount3 (Debian's fuse3), and give a directory of your "
                             "own on a local disk"
                           : "you need /dev/fuse, readable and writable: ask for 'modprobe fuse', "
                             "or for the device in your container; 'decrypt' needs neither"};
    }

    void announce(Console& console, pid_t server) const {
        console.json({{{"directory", folder_}, {"pid", static_cast<uint64_t>(server)}}});
        console.summarize("mounted " + quote(input_) + " on " + quote(folder_) +
                          "; to end it, run: " + unmount_line());
        console.flush();
    }

    std::string input_;
    std::string folder_;
    bool foreground_ = false;
    KeyOptions keys_{KeyOptions::Purpose::open};
};

const Listed<Mount> listed_mount(8);

}  // namespace
}  // namespace simeck

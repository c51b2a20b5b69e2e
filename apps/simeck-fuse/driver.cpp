// Answers the kernel's requests from a ReadOnlyFiles. The only file that uses libfuse.

#include "driver.hpp"

#define FUSE_USE_VERSION 31
#include <fuse3/fuse_lowlevel.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <memory>
#include <vector>

namespace simeck {
namespace {

using Inode = ReadOnlyFiles::Inode;

/// Nothing changes, so the kernel may keep every answer.
constexpr double forever_s = 1e9;
constexpr uint64_t block_bytes = 512;

template <class Reply>
void answer(fuse_req_t request, Reply reply) {
    try {
        reply(*static_cast<const ReadOnlyFiles*>(fuse_req_userdata(request)));
    } catch (const std::bad_alloc&) {
        fuse_reply_err(request, ENOMEM);
    } catch (const std::exception&) {
        fuse_reply_err(request, EIO);
    }
}

/// Inode 0 lets the kernel remember that a name is absent.
fuse_entry_param entry_of(const ReadOnlyFiles& files, Inode inode) {
    fuse_entry_param entry{.ino = inode, .attr_timeout = forever_s, .entry_timeout = forever_s};
    if (inode != 0) entry.attr = files.status(inode);
    return entry;
}

/// By default the kernel asks for attributes only with a listing's first page, and then with a
/// separate request for each other entry.
void on_init(void* /*files*/, fuse_conn_info* connection) {
    connection->want &= ~FUSE_CAP_READDIRPLUS_AUTO;
}

void on_lookup(fuse_req_t request, fuse_ino_t folder, const char* name) {
    answer(request, [&](const ReadOnlyFiles& files) {
        const fuse_entry_param entry = entry_of(files, files.find(folder, name).value_or(0));
        fuse_reply_entry(request, &entry);
    });
}

void on_getattr(fuse_req_t request, fuse_ino_t inode, fuse_file_info* /*file*/) {
    answer(request, [&](const ReadOnlyFiles& files) {
        const struct stat status = files.status(inode);
        fuse_reply_attr(request, &status, forever_s);
    });
}

/// Whoever holds the key may read everything, whatever the modes say. A program still needs its x.
void on_access(fuse_req_t request, fuse_ino_t inode, int wanted) {
    answer(request, [&](const ReadOnlyFiles& files) {
        const mode_t mode = files.status(inode).st_mode;
        if ((wanted & W_OK) != 0) return fuse_reply_err(request, EROFS);
        const bool is_refused = (wanted & X_OK) != 0 && S_ISREG(mode) && (mode & 0111) == 0;
        return fuse_reply_err(request, is_refused ? EACCES : 0);
    });
}

void on_readlink(fuse_req_t request, fuse_ino_t inode) {
    answer(request, [&](const ReadOnlyFiles& files) {
        fuse_reply_readlink(request, files.link_target(inode).c_str());
    });
}

void on_open(fuse_req_t request, fuse_ino_t inode, fuse_file_info* file) {
    answer(request, [&](const ReadOnlyFiles& files) {
        // Root can make the mount writable afterwards.
        if ((file->flags & O_ACCMODE) != O_RDONLY) return fuse_reply_err(request, EROFS);
        files.check_readable(inode);
        file->keep_cache = 1;
        return fuse_reply_open(request, file);
    });
}

void on_read(fuse_req_t request, fuse_ino_t inode, size_t count, off_t offset,
             fuse_file_info* /*file*/) {
    answer(request, [&](const ReadOnlyFiles& files) {
        const std::span<const uint8_t> bytes = files.read(inode, offset, count);
        fuse_reply_buf(request, reinterpret_cast<const char*>(bytes.data()), bytes.size());
    });
}

template <bool with_status>
void on_readdir(fuse_req_t request, fuse_ino_t folder, size_t room, off_t position,
                fuse_file_info* /*file*/) {
    answer(request, [&](const ReadOnlyFiles& files) {
        std::vector<char> page(room);
        size_t used = 0;
        files.list(folder, position, [&](std::string_view text, Inode inode, uint64_t next) {
            const std::string name(text);
            const fuse_entry_param entry = entry_of(files, inode);
            char* const at = page.data() + used;
            const size_t size = with_status
                                    ? fuse_add_direntry_plus(request, at, room - used, name.c_str(),
                                                             &entry, static_cast<off_t>(next))
                                    : fuse_add_direntry(request, at, room - used, name.c_str(),
                                                        &entry.attr, static_cast<off_t>(next));
            if (size > room - used) return false;
            used += size;
            return true;
        });
        fuse_reply_buf(request, page.data(), used);
    });
}

void on_statfs(fuse_req_t request, fuse_ino_t /*inode*/) {
    answer(request, [&](const ReadOnlyFiles& files) {
        struct statvfs totals {};
        totals.f_bsize = totals.f_frsize = block_bytes;
        totals.f_blocks = (files.total_bytes() + block_bytes - 1) / block_bytes;
        totals.f_files = files.total_entries();
        totals.f_namemax = 255;
        fuse_reply_statfs(request, &totals);
    });
}

/// Without allow_other, the kernel lets nobody else in, not even root. Without
/// default_permissions, it does not hold a stored mode against the one who mounted.
std::string mount_options(const std::string& source) {
    std::string options = "-oro,nosuid,nodev,subtype=simeck-mpi,fsname=";
    for (const char c : source) {
        if (c == ',' || c == '\\') options += '\\';
        options += c;
    }
    return options;
}

/// libfuse unmounts on SIGTERM, SIGINT and SIGHUP. Any other signal that is sent to end a process
/// would leave a dead mount behind, so it becomes a SIGTERM.
void unmount_on_other_signals() {
    std::vector<int> numbers = {SIGUSR1,   SIGUSR2, SIGXCPU, SIGQUIT, SIGALRM,
                                SIGVTALRM, SIGPROF, SIGPWR,  SIGIO};
    for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) numbers.push_back(number);
    for (const int number : numbers) {
        struct sigaction action {};
        if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
        action.sa_handler = [](int) { kill(getpid(), SIGTERM); };
        action.sa_flags = 0;  // With SA_RESTART, libfuse would go back to sleep.
        sigaction(number, &action, nullptr);
    }
}

void end_session(fuse_session* session) {
    fuse_session_unmount(session);
    fuse_remove_signal_handlers(session);
    fuse_session_destroy(session);
}

}  // namespace

int simeck_serve_files_1(const ReadOnlyFiles& files, const std::string& source,
                         const std::string& folder, const std::function<bool()>& mounted) {
    fuse_lowlevel_ops operations{};
    operations.init = on_init;
    operations.lookup = on_lookup;
    operations.getattr = on_getattr;
    operations.access = on_access;
    operations.readlink = on_readlink;
    operations.open = on_open;
    operations.read = on_read;
    operations.readdir = on_readdir<false>;
    operations.readdirplus = on_readdir<true>;
    operations.statfs = on_statfs;

    std::string program = "simeck-mpi";
    std::string options = mount_options(source);
    std::vector<char*> words = {program.data(), options.data(), nullptr};
    fuse_args arguments{2, words.data(), 0};
    std::unique_ptr<fuse_session, void (*)(fuse_session*)> session(
        fuse_session_new(&arguments, &operations, sizeof operations,
                         const_cast<ReadOnlyFiles*>(&files)),
        end_session);
    fuse_opt_free_args(&arguments);
    unmount_on_other_signals();
    if (!session || fuse_set_signal_handlers(session.get()) != 0 ||
        fuse_session_mount(session.get(), folder.c_str()) != 0) {
        return not_mounted;
    }
    if (!mounted()) {
        fuse_remove_signal_handlers(session.release());
        return 0;
    }
    // A positive result is the signal that ended it.
    return std::max(0, -fuse_session_loop_mt(session.get(), /*clone_fd=*/0));
}

}  // namespace simeck

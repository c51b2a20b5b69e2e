#include "console.hpp"

namespace simeck {
namespace {

const char* words_for(Cure cure) {
    switch (cure) {
        case Cure::none:
            break;
        case Cure::other_output:
            return "choose another name with -o";
        case Cure::force_or_other_output:
            return "pass --force to replace it, or choose another name with -o";
        case Cure::other_output_even_if_forced:
            return "choose another name with -o; --force never allows this";
        case Cure::file_as_output:
            return "give the name of a regular file with -o";
        case Cure::new_folder_as_output:
            return "a tree or a set never replaces or joins other files, even with --force; choose "
                   "a new name with -o";
        case Cure::inner_folder_as_output:
            return "a tree or a set is renamed into place; give a new folder inside it with -o";
        case Cure::writable_output:
            return "write to another folder with -o";
        case Cure::allow_page_cache:
            return "use --direct-io auto";
        case Cure::resume:
            return "run the command that was making it again, with --resume";
        case Cure::start_again:
            return "run without --resume to start again";
        case Cure::salvage:
            return "restore it from another copy; 'verify' lists all the damage, "
                   "and 'decrypt --salvage' recovers the rest";
        case Cure::salvage_bad_disk:
            return "if the disk stays bad, 'decrypt --salvage' reads around it";
        case Cure::make_key:
            return "make one with 'simeck-mpi keygen', or use --passphrase-file for a password";
        case Cure::make_key_pair:
            return "make a pair with 'simeck-mpi keygen --x25519'";
        case Cure::unlock_key_file:
            return "give its passphrase with --key-passphrase-file";
        case Cure::allow_weak:
            return "to accept the risk, pass --allow-weak";
        case Cure::add_a_key:
            return "add another in the same command, with --add-key, --add-recipient or "
                   "--add-passphrase-file";
        case Cure::more_room_for_keys:
            return "remove one first, "
                   "or add them to a copy with 'simeck-mpi reencrypt --to-holders'";
        case Cure::fips_cipher:
            return "in FIPS mode, use a key file and --cipher aes-256-gcm";
        case Cure::other_cipher:
            return "choose another --cipher, such as simeck64/128";
        case Cure::other_kernel:
            return "use --kernel auto or --kernel lanes";
        case Cure::other_isa:
            return "choose another --isa";
        case Cure::default_kernel:
            return "leave out --kernel and --isa";
        case Cure::run_selftest:
            return "run 'simeck-mpi selftest', and choose a --kernel and an --isa that pass";
        case Cure::more_memory:
            return "raise the memory limit (ulimit -v), or use fewer threads with -t";
        case Cure::more_open_files:
            return "raise the limit on open files (ulimit -n), or use fewer threads with -t";
        case Cure::more_threads:
            return "raise the limits on processes and memory (ulimit -u and -v), or use fewer "
                   "threads with -t";
        case Cure::exclude_entry:
            return "leave it out with --exclude or --keep-going";
        case Cure::larger_volumes:
            return "give a larger --volume-size";
        case Cure::larger_chunks:
            return "give a larger --chunk-size";
        case Cure::repair_to_copy:
            return "write a mended copy elsewhere with 'simeck-mpi repair -o'";
    }
    return "";
}

}  // namespace

int exit_code_of(const Error& error) {
    switch (error.kind()) {
        case ErrorKind::defect:
            break;
        case ErrorKind::usage:
            return 2;
        case ErrorKind::no_key:
            return 3;
        case ErrorKind::damaged:
            return 4;
        case ErrorKind::system:
        case ErrorKind::input_changed:
            return 5;
        case ErrorKind::incomplete:
            return 6;
        case ErrorKind::stopped:
            return 75;
    }
    return 1;
}

std::string hint_of(const Error& error) {
    const std::string cure = words_for(error.cure());
    return error.advice() + (error.advice().empty() || cure.empty() ? "" : "; ") + cure;
}

}  // namespace simeck

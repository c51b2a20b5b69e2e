#include "jobs/destination.hpp"

#include "core/base/text.hpp"
#include "jobs/sharing.hpp"
#include "jobs/streams/chunk_sink.hpp"

namespace simeck {

Destination::Kind Destination::kind_of(const std::string& path) {
    if (is_standard_output(path)) return Kind::pipe;
    const auto status = status_of(path);
    if (!status || !status->is_stream()) return Kind::stored;
    const bool is_null = status->is_same_file(status_of("/dev/null").value_or(FileStatus{}));
    return is_null ? Kind::nowhere : Kind::pipe;
}

Destination::Destination(const Job& job, const std::string& path, OutputKind kind)
    : job_(job), path_(path), kind_(job.world.decide([&] { return kind_of(path); })) {
    if (kind_ == Kind::pipe) refuse_pipe_under_launcher(job, path);
    if (job.options.resume && !is_stored()) {
        throw Error(ErrorKind::usage, "--resume cannot go on in " + quote(path),
                    "write to a file, or leave out --resume");
    }
    if (!is_stored()) return;
    folder_ = {job.world, [&] { return WorkFolder(job, path, kind); }};
    folder_.visit([&](WorkFolder& folder) {
        claim_path_ = folder.output().claim().path();
        data_path_ = folder.output().work_path();
    });
    claim_path_ = job.share_path(claim_path_);
    data_path_ = job.share_path(data_path_);
}

void Destination::guard(const std::function<void()>& steps) {
    try {
        job_.world.together(steps);
    } catch (const Error& error) {
        // Rank 0 may change the error, so every rank throws a plain one, on which the ranks must
        // agree again.
        folder_.visit([&](WorkFolder& folder) { throw folder.fail(error); });
        throw Error(error);
    }
}

bool Destination::finds_finished(const std::function<bool()>& is_whole) {
    // Saved work under --force means that the old output was already judged.
    const auto is_unjudged = [&](WorkFolder& folder) {
        return folder.output().is_taken() && !(job_.options.force && folder.has_saved_work());
    };
    if (!job_.options.resume || !folder_.decide(job_.world, is_unjudged)) return false;

    bool whole = false;
    std::string reason = "its content differs";
    try {
        job_.world.together([&] { whole = is_whole(); });
    } catch (const Error& error) {
        if (error.is_from_system() || error.kind() == ErrorKind::stopped) throw;
        whole = false;
        reason = error.what();
    }
    return folder_.decide(job_.world, [&](WorkFolder& folder) {
        try {
            whole ? folder.adopt_finished() : folder.output().require_free();
        } catch (const Error& error) {
            if (whole) throw;
            throw error.with_cause(quote(path_) +
                                   " already exists, and is not this job's output: " + reason);
        }
        return whole;
    });
}

std::unique_ptr<Sink> Destination::open_sink(std::optional<uint64_t> bytes, Zeros zeros) const {
    if (kind_ == Kind::nowhere) return nullptr;
    if (kind_ == Kind::pipe) {
        return std::make_unique<PipeSink>(is_standard_output(path_) ? "-" : path_);
    }
    return std::make_unique<FileSink>(data_path_, claim_path_, job_.options.sync,
                                      job_.caching(bytes), zeros);
}

std::unique_ptr<Sink> Destination::open_chunk_sink(std::optional<uint64_t> bytes,
                                                   const FileMap& map, uint64_t base) const {
    if (kind_ == Kind::nowhere) return nullptr;
    return std::make_unique<ChunkSink>(data_path_, map, claim_path_, base, job_.options.sync,
                                       job_.caching(bytes));
}

void Destination::commit() {
    job_.world.barrier();
    folder_.visit(std::mem_fn(&WorkFolder::commit));
}

bool is_standard_output(const std::string& path) {
    return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1";
}

void refuse_replacing_with_nothing(const std::string& what, const std::string& output) {
    if (output == "-" || !status_of(output).value_or(FileStatus{}).is_file()) return;
    throw Error(ErrorKind::usage,
                what + " was an empty pipe, so " + quote(output) + " was not replaced",
                "check the program that writes to the pipe; if nothing is what you meant, remove "
                "the output first");
}

void judge_if_empty(const InputFile& input, const std::string& output, Reporter& reporter) {
    if (!input.is_empty_pipe()) return;
    refuse_replacing_with_nothing("the input", output);
    reporter.warn(
        "the input was an empty pipe; if its writer can fail, use 'encrypt --from-command'");
}

}  // namespace simeck

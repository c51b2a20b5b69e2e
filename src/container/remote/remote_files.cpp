#include "container/remote/remote_files.hpp"

#include <mutex>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace simeck {
namespace {

/// This is enough for each of several threads to have a request of the usual size.
constexpr uint64_t most_held_bytes = 6 * RemoteFiles::usual_request_bytes;

std::string volume_name(FileId file) {
    return file.space == Space::main ? "" : file.name();
}

}  // namespace

RemoteFiles::RemoteFiles(std::shared_ptr<const Container::Source> source)
    : source_(std::move(source)) {
    if (!source_) throw Error(ErrorKind::usage, "the container's source is null");
    name_ = source_->name();
}

std::optional<uint64_t> RemoteFiles::size_of(FileId file) const {
    if (const std::lock_guard lock(lock_); sizes_.contains(file)) return sizes_.at(file);
    const std::optional<uint64_t> size = source_->size(volume_name(file));
    const std::lock_guard lock(lock_);
    return sizes_.emplace(file, size).first->second;
}

uint64_t RemoteFiles::size() const {
    if (const auto size = size_of({})) return *size;
    throw system_error("open", name_, ENOENT);
}

void RemoteFiles::request(FileId file, uint64_t offset, ByteSpan buffer) const {
    const size_t count = source_->read_at(volume_name(file), offset, buffer);
    if (count == buffer.size()) return;
    throw Error(
        ErrorKind::system,
        fmt::format("a request for {} bytes of {} brought {}", buffer.size(), quote(name_), count),
        "check the connection, and that the container has not been replaced");
}

std::shared_ptr<const RemoteFiles::Fetched> RemoteFiles::find(FileId file, uint64_t offset) const {
    const std::lock_guard lock(lock_);
    for (const auto& each : held_) {
        if (each && each->file == file && each->range().holds({offset, 1})) return each;
    }
    return {};
}

Range RemoteFiles::held_around(FileId file, uint64_t offset) const {
    const auto held = find(file, offset);
    return held ? held->range() : Range();
}

std::optional<size_t> RemoteFiles::read_at(FileId file, uint64_t offset, ByteSpan buffer) const {
    const std::optional<uint64_t> size = size_of(file);
    if (!size) return {};
    const Range wanted = Range{offset, buffer.size()}.overlap({0, *size});
    for (Range rest = wanted; rest.count > 0;) {
        const ByteSpan into = buffer.subspan(rest.first - offset, rest.count);
        const auto held = find(file, rest.first);
        if (!held) {
            request(file, rest.first, into);
            break;
        }
        const Range part = rest.overlap(held->range());
        std::copy_n(&held->bytes[part.first - held->offset], part.count, into.begin());
        rest = {part.end(), rest.count - part.count};
    }
    return wanted.count;
}

void RemoteFiles::prefetch(FileId file, Range bytes) const {
    const uint64_t size = size_of(file).value_or(0);
    uint64_t first = bytes.first;
    while (const auto held = find(file, first)) first = held->range().end();
    bytes = bytes.overlap({first, size - std::min(first, size)});
    if (bytes.count == 0) return;
    auto fetched = std::make_shared<Fetched>(Fetched{file, bytes.first, Bytes(bytes.count)});
    request(file, bytes.first, fetched->bytes);

    const std::lock_guard lock(lock_);
    newest_ = (newest_ + 1) % held_.size();
    held_[newest_] = std::move(fetched);
    uint64_t total = bytes.count;
    for (size_t age = 1; age < held_.size(); ++age) {
        auto& older = held_[(newest_ + held_.size() - age) % held_.size()];
        total += older ? older->bytes.size() : 0;
        if (total > most_held_bytes) older.reset();
    }
}

void RemoteFiles::remember_descriptor(uint64_t offset) {
    descriptor_ = {{}, offset, read_range(*this, {offset, descriptor_bytes})};
}

void RemoteFiles::require_same_descriptor() const {
    if (descriptor_.bytes.empty()) return;
    Bytes now(descriptor_bytes);
    request({}, descriptor_.offset, now);
    if (now == descriptor_.bytes) return;
    throw Error(ErrorKind::system, quote(name_) + " was replaced while it was open",
                "open it anew");
}

}  // namespace simeck

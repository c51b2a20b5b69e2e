#include <sched.h>

#include <algorithm>
#include <array>
#include <future>

#include "module.hpp"

namespace simeck::python {
namespace {

template <class Read>
auto as_a_read(Read read) {
    try {
        return read();
    } catch (const ContainerError& error) {
        if (error.kind() == ContainerError::Kind::system) throw ReadFailure(error);
        throw;
    }
}

/// This wraps one of the classes in _remote.py. The library calls it on any thread, and without the
/// GIL.
class PythonSource : public Container::Source {
public:
    explicit PythonSource(const py::object& source) : source_(source.inc_ref()) {}
    ~PythonSource() override {
        const PyGILState_STATE state = PyGILState_Ensure();
        source_.dec_ref();
        PyGILState_Release(state);
    }
    PythonSource(const PythonSource&) = delete;
    PythonSource& operator=(const PythonSource&) = delete;

    [[nodiscard]] std::string name() const override {
        const py::gil_scoped_acquire acquired;
        return source_.attr("main_name")().cast<std::string>();
    }

    [[nodiscard]] std::optional<uint64_t> size(const std::string& volume) const override {
        const py::gil_scoped_acquire acquired;
        const py::object size = source_.attr("size")(volume);
        return size.is_none() ? std::nullopt : std::optional(size.cast<uint64_t>());
    }

    [[nodiscard]] size_t read_at(const std::string& volume, uint64_t offset,
                                 std::span<uint8_t> bytes) const override {
        const py::gil_scoped_acquire acquired;
        const Memory reply(source_.attr("read_at")(volume, offset, bytes.size()), PyBUF_SIMPLE);
        if (reply.bytes().size() == bytes.size()) std::ranges::copy(reply.bytes(), bytes.begin());
        return reply.bytes().size();
    }

private:
    py::handle source_;
};

/// h5py lets one thread in at a time, so its callers cannot share out a long read themselves. No
/// thread outlives the call, so a fork loses none.
void read_on_threads(const Container::File& file, uint64_t offset, std::span<uint8_t> bytes) {
    constexpr size_t least_share = 4 << 20;
    constexpr size_t most_threads = 4;
    size_t threads = std::clamp<size_t>(bytes.size() / least_share, 1, most_threads);
    if (cpu_set_t cpus; threads > 1 && sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        threads = std::min<size_t>(threads, CPU_COUNT(&cpus));

    const size_t share = bytes.size() / threads;
    std::vector<std::future<size_t>> others;
    for (size_t i = 1; i < threads; ++i, offset += share, bytes = bytes.subspan(share)) {
        // A share is deferred to this thread where the limits allow no other.
        others.push_back(std::async(std::launch::async | std::launch::deferred,
                                    &Container::File::read_at, &file, offset, bytes.first(share)));
    }
    file.read_at(offset, bytes);
    for (auto& other : others) other.get();
}

/// A file with a position, which the GIL guards.
struct Cursor {
    Container::File file;
    uint64_t position = 0;

    [[nodiscard]] uint64_t available(uint64_t offset, uint64_t most) const {
        return std::min(most, file.size() - std::min(offset, file.size()));
    }

    void fill(uint64_t offset, std::span<uint8_t> bytes) const {
        in_pieces(bytes, [&](std::span<uint8_t> piece, size_t done) {
            as_a_read([&] { read_on_threads(file, offset + done, piece); });
        });
        for (const std::string& warning : file.take_warnings()) {
            if (PyErr_WarnEx(PyExc_UserWarning, warning.c_str(), 2) != 0)
                throw py::error_already_set();
        }
    }

    [[nodiscard]] py::bytes read_at(uint64_t offset, uint64_t most) const {
        const uint64_t count = available(offset, most);
        const auto size = static_cast<Py_ssize_t>(std::min<uint64_t>(count, PY_SSIZE_T_MAX));
        auto bytes = py::reinterpret_steal<py::bytes>(PyBytes_FromStringAndSize(nullptr, size));
        if (!bytes) throw py::error_already_set();
        fill(offset, {reinterpret_cast<uint8_t*>(PyBytes_AsString(bytes.ptr())),
                      static_cast<size_t>(size)});
        return bytes;
    }

    /// Moves first, so that threads which share the file never get the same bytes.
    template <class Read>
    auto advance(uint64_t most, Read read) {
        const uint64_t start = position;
        const uint64_t count = available(start, most);
        position += count;
        try {
            return read(start, count);
        } catch (...) {
            if (position == start + count) position = start;
            throw;
        }
    }

    py::bytes read(uint64_t most) {
        return advance(most, [&](uint64_t start, uint64_t count) { return read_at(start, count); });
    }

    uint64_t readinto(const py::object& buffer) {
        const Memory memory(buffer, PyBUF_WRITABLE);
        return advance(memory.bytes().size(), [&](uint64_t start, uint64_t count) {
            fill(start, memory.bytes().first(count));
            return count;
        });
    }
};

py::tuple fields_of(const Container::Entry& entry) {
    constexpr std::array kinds = {"directory",        "file",        "symlink", "hardlink", "fifo",
                                  "character device", "block device"};
    return py::make_tuple(py::bytes(entry.path), kinds.at(static_cast<size_t>(entry.kind)),
                          entry.size, entry.mode, entry.group, entry.mtime_s, entry.mtime_ns,
                          py::bytes(entry.target));
}

}  // namespace

void add_reading(py::module_& module) {
    py::class_<Cursor>(module, "Cursor")
        .def_readwrite("position", &Cursor::position)
        .def("size", [](const Cursor& self) { return self.file.size(); })
        .def("read", &Cursor::read)
        .def("readinto", &Cursor::readinto)
        .def("read_at", &Cursor::read_at);

    py::class_<Container>(module, "Container")
        .def_static(
            "open",
            [](const std::string& path, const Key& key) { return Container::open(path, key); },
            Unlocked())
        .def_static("open_remote",
                    [](const py::object& remote, const Key& key) {
                        const auto source = std::make_shared<PythonSource>(remote);
                        const py::gil_scoped_release released;
                        return as_a_read([&] { return Container::open(source, key); });
                    })
        .def("warnings", [](const Container& self) { return list_of(self.warnings()); })
        .def("id", &Container::id)
        .def("is_tree", &Container::is_tree)
        .def("find",
             [](const Container& self, std::string_view path) -> py::object {
                 const auto entry = self.find(path);
                 if (entry) return fields_of(*entry);
                 return py::none();
             })
        .def("resolve", [](const Container& self,
                           std::string_view path) { return fields_of(self.resolve(path)); })
        .def("list",
             [](const Container& self, std::string_view path) {
                 py::list entries;
                 for (const auto& entry : self.list(path)) entries.append(fields_of(entry));
                 return entries;
             })
        .def("only_entry",
             [](const Container& self) {
                 // It reads, and so may wait for a thread that needs the GIL.
                 const auto read = [&] {
                     const py::gil_scoped_release released;
                     return self.entry();
                 };
                 return fields_of(as_a_read(read));
             })
        .def("only_file", [](const Container& self) { return Cursor{self.file()}; })
        .def("file",
             [](const Container& self, std::string_view path) { return Cursor{self.file(path)}; });
}

}  // namespace simeck::python

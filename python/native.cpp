// simeck_mpi._native: the public library, with names as bytes. See simeck_mpi/_native.pyi.

#include <pybind11/pybind11.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <future>

#include <simeck/container.hpp>

namespace {

namespace py = pybind11;
using simeck::Container;
using simeck::ContainerError;
using simeck::Key;

/// A long read looks for Ctrl-C after each piece.
constexpr uint64_t piece_bytes = 32 << 20;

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
        // Deferred where the limits allow no thread.
        others.push_back(std::async(std::launch::async | std::launch::deferred,
                                    &Container::File::read_at, &file, offset, bytes.first(share)));
    }
    file.read_at(offset, bytes);
    for (auto& other : others) other.get();
}

/// The memory of a contiguous, writable object, which cannot be resized meanwhile.
class Writable {
public:
    explicit Writable(const py::object& object) {
        if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_WRITABLE) != 0)
            throw py::error_already_set();
    }
    ~Writable() { PyBuffer_Release(&view_); }
    Writable(const Writable&) = delete;
    Writable& operator=(const Writable&) = delete;

    [[nodiscard]] std::span<uint8_t> bytes() const {
        return {static_cast<uint8_t*>(view_.buf), static_cast<size_t>(view_.len)};
    }

private:
    Py_buffer view_{};
};

/// The system failed in the middle of an open container. Python must not see an OSError.
struct ReadFailure : ContainerError {
    explicit ReadFailure(const ContainerError& error) : ContainerError(error) {}
};

/// A file with a position, which the GIL guards.
struct Cursor {
    Container::File file;
    uint64_t position = 0;

    [[nodiscard]] uint64_t available(uint64_t offset, uint64_t most) const {
        return std::min(most, file.size() - std::min(offset, file.size()));
    }

    void fill(uint64_t offset, std::span<uint8_t> bytes) const {
        for (size_t done = 0; done < bytes.size();) {
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            const auto piece =
                bytes.subspan(done, std::min<uint64_t>(piece_bytes, bytes.size() - done));
            const py::gil_scoped_release released;
            try {
                read_on_threads(file, offset + done, piece);
            } catch (const ContainerError& error) {
                if (error.kind() == ContainerError::Kind::system) throw ReadFailure(error);
                throw;
            }
            done += piece.size();
        }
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
        const Writable memory(buffer);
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

void raise_as(const char* kind, const ContainerError& error) {
    const py::object raised =
        py::module_::import("simeck_mpi._errors")
            .attr("exception_for")(kind, py::bytes(error.what()), error.error_number());
    PyErr_SetObject(py::type::handle_of(raised).ptr(), raised.ptr());
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets the signature
void raise_in_python(std::exception_ptr thrown) {
    try {
        if (thrown) std::rethrow_exception(thrown);
    } catch (const ReadFailure& error) {
        raise_as("read", error);
    } catch (const ContainerError& error) {
        constexpr std::array kinds = {"usage", "no_key", "damaged", "not_found", "system"};
        raise_as(kinds.at(static_cast<size_t>(error.kind())), error);
    }
}

}  // namespace

PYBIND11_MODULE(_native, module) {
    using Unlocked = py::call_guard<py::gil_scoped_release>;
    py::register_local_exception_translator(raise_in_python);
    module.attr("version") = SIMECK_VERSION;

    py::class_<Key>(module, "Key")
        .def_static(
            "from_file",
            [](const std::string& path, std::string_view passphrase) {
                return Key::from_file(path, passphrase);
            },
            Unlocked())
        .def_static("from_passphrase", &Key::from_passphrase);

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
        .def("warnings",
             [](const Container& self) {
                 py::list texts;
                 for (const std::string& text : self.warnings()) texts.append(text);
                 return texts;
             })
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
        .def("only_entry", [](const Container& self) { return fields_of(self.entry()); })
        .def("only_file", [](const Container& self) { return Cursor{self.file()}; })
        .def("file",
             [](const Container& self, std::string_view path) { return Cursor{self.file(path)}; });
}

#pragma once

// simeck_mpi._native: the public library, with names as bytes. See simeck_mpi/_native.pyi.

#include <pybind11/pybind11.h>

#include <simeck/container.hpp>

namespace simeck::python {

namespace py = pybind11;
using Unlocked = py::call_guard<py::gil_scoped_release>;

/// A long read or write looks for Ctrl-C after each piece.
inline constexpr size_t piece_bytes = 32 << 20;

/// The memory of a contiguous object, which cannot be resized meanwhile.
class Memory {
public:
    /// `flags` are those of PyObject_GetBuffer.
    Memory(const py::object& object, int flags) {
        if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw py::error_already_set();
    }
    ~Memory() { PyBuffer_Release(&view_); }
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    [[nodiscard]] std::span<uint8_t> bytes() const {
        return {static_cast<uint8_t*>(view_.buf), static_cast<size_t>(view_.len)};
    }

private:
    Py_buffer view_{};
};

/// Calls `work` without the GIL, with each piece of the bytes and its offset among them.
template <class Work>
void in_pieces(std::span<uint8_t> bytes, Work work) {
    for (size_t done = 0; done < bytes.size(); done += piece_bytes) {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        const py::gil_scoped_release released;
        work(bytes.subspan(done, std::min(piece_bytes, bytes.size() - done)), done);
    }
}

inline py::list list_of(const std::vector<std::string>& texts) {
    py::list list;
    for (const std::string& text : texts) list.append(text);
    return list;
}

/// The system failed in the middle of an open container. Python must not see an OSError.
struct ReadFailure : ContainerError {
    explicit ReadFailure(const ContainerError& error) : ContainerError(error) {}
};

void add_reading(py::module_& module);
void add_writing(py::module_& module);

}  // namespace simeck::python

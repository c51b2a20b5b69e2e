#include "module.hpp"

#include <array>

namespace simeck::python {
namespace {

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

void add_keys(py::module_& module) {
    py::class_<Key>(module, "Key")
        .def_static(
            "from_file",
            [](const std::string& path, std::string_view passphrase) {
                return Key::from_file(path, passphrase);
            },
            Unlocked())
        .def_static("from_recipient", &Key::from_recipient, Unlocked())
        .def_static("from_passphrase", &Key::from_passphrase)
        .def_static(
            "from_passphrase_file",
            [](const std::string& path) { return Key::from_passphrase_file(path); }, Unlocked())
        .def("can_open", &Key::can_open);
}

}  // namespace

PYBIND11_MODULE(_native, module) {
    py::register_local_exception_translator(raise_in_python);
    module.attr("version") = SIMECK_VERSION;
    add_keys(module);
    add_reading(module);
    add_writing(module);
}

}  // namespace simeck::python

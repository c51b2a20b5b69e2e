#include "module.hpp"

namespace simeck::python {
namespace {

size_t write_member(const ContainerWriter::File& member, const py::object& data) {
    const Memory memory(data, PyBUF_SIMPLE);
    in_pieces(memory.bytes(), [&](std::span<const uint8_t> piece, size_t) { member.write(piece); });
    return memory.bytes().size();
}

ContainerWriter create_writer(const std::string& path, const py::list& keys, bool force,
                              bool compress, const std::string& cipher, double parity,
                              bool allow_weak) {
    std::vector<Key> holders;
    for (const py::handle key : keys) holders.push_back(key.cast<Key>());
    const py::gil_scoped_release released;
    return ContainerWriter::create(path, holders, {force, compress, cipher, parity, allow_weak});
}

}  // namespace

void add_writing(py::module_& module) {
    py::class_<ContainerWriter::File>(module, "Member")
        .def("write", &write_member)
        .def("discard", &ContainerWriter::File::discard, Unlocked());

    py::class_<ContainerWriter>(module, "Writer")
        .def_static("create", &create_writer)
        .def("warnings", [](const ContainerWriter& self) { return list_of(self.warnings()); })
        .def("member", py::overload_cast<std::string_view>(&ContainerWriter::file), Unlocked())
        .def("only_file", py::overload_cast<>(&ContainerWriter::file), Unlocked())
        .def("commit", &ContainerWriter::commit, Unlocked())
        .def("discard", &ContainerWriter::discard, Unlocked());
}

}  // namespace simeck::python

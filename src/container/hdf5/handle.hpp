#pragma once

// The one wrapper of HDF5's C interface. Call it from the main thread only.

#include <hdf5.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.hpp"

namespace simeck::hdf5 {

/// A failed call, with the cause from the bottom of HDF5's error stack.
class Failure : public std::runtime_error {
public:
    Failure(const std::string& cause, int error_number, bool is_truncation = false)
        : std::runtime_error(cause), error_number_(error_number), is_truncation_(is_truncation) {}
    /// 0 unless a system call failed.
    [[nodiscard]] int error_number() const { return error_number_; }
    [[nodiscard]] bool is_truncation() const { return is_truncation_; }

private:
    int error_number_;
    bool is_truncation_;
};

[[noreturn]] void throw_failure();

template <class Status>
Status check(Status status) {
    if (static_cast<long long>(status) < 0) throw_failure();
    return status;
}

/// Owns an identifier of any kind.
class Handle {
public:
    explicit Handle(hid_t id) : id_(check(id)) {}
    Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
    Handle& operator=(Handle&&) = delete;
    ~Handle();

    operator hid_t() const { return id_; }
    void close();

private:
    hid_t id_;
};

/// Starts the library with our settings, once.
void start();

/// Starts the library, and gives the settings that every file is opened with.
Handle file_access();

/// Runs `action` on a file that `open` makes or opens, and closes it. A failure is the system's.
void write_with(const std::string& path, const std::function<hid_t()>& open,
                const std::function<void(hid_t file)>& action);

/// A dataspace. No dimensions make a scalar.
Handle space(const std::vector<hsize_t>& dimensions);
std::vector<hsize_t> dimensions_of(hid_t space);

Handle string_type(size_t bytes);
void write_attribute(hid_t object, const std::string& name, hid_t type, const void* value,
                     const std::vector<hsize_t>& dimensions = {});
void write_text_attribute(hid_t object, const std::string& name, std::string_view text);

// For files that we did not write.

/// Opens a child of `group` through a hard link. A soft or external link could reach another file.
Handle open_child(hid_t group, const std::string& name, H5I_type_t kind);
/// Throws unless the dataset's bytes are in this file, unfiltered.
void require_plain_storage(hid_t dataset, const std::string& name);
bool is_unsigned(hid_t type, size_t bytes);
bool is_fixed_string(hid_t type);
std::string read_text_attribute(hid_t attribute);

}  // namespace simeck::hdf5

#include "container/hdf5/handle.hpp"

#include <algorithm>
#include <cstdlib>

#include "container/hdf5/before_mpi.hpp"
#include "core/base/text.hpp"
#include "system/file.hpp"

namespace simeck::hdf5 {
namespace {

// After a failed close HDF5's state is unsound, and any further call may crash.
bool broken = false;

struct Cause {
    std::string text = "HDF5 gave no reason";
    bool is_truncation = false;
};

herr_t keep_deepest(unsigned depth, const H5E_error2_t* error, void* cause) {
    if (depth == 0 && error->desc != nullptr)
        *static_cast<Cause*>(cause) = {error->desc, error->min_num == H5E_TRUNCATED};
    return 0;
}

}  // namespace

void throw_failure() {
    Cause cause;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_deepest, &cause);
    // HDF5 gives errno only inside its message.
    constexpr std::string_view marker = "errno = ";
    const size_t at = cause.text.rfind(marker);
    const int error_number =
        at == std::string::npos ? 0 : std::atoi(&cause.text[at + marker.size()]);
    throw Failure(escape(cause.text.substr(0, 200)), error_number, cause.is_truncation);
}

Handle::~Handle() {
    if (id_ >= 0 && !broken && H5Idec_ref(id_) < 0) broken = true;
}

void Handle::close() {
    if (broken) throw Failure("an earlier close failed", 0);
    broken = H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)) < 0;
    if (broken) throw_failure();
}

void start() {
    [[maybe_unused]] static const bool started = [] {
        H5dont_atexit();
        // These would override the settings below.
        unsetenv("HDF5_USE_FILE_LOCKING");
        unsetenv("HDF5_DRIVER");
        unsetenv("HDF5_VOL_CONNECTOR");
        H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
        return H5PLset_loading_state(0) >= 0;
    }();
}

Handle file_access() {
    start();
    if (broken) throw Failure("an earlier close failed", 0);
    Handle access(H5Pcreate(H5P_FILE_ACCESS));
    check(H5Pset_file_locking(access, false, true));
    check(H5Pset_fclose_degree(access, H5F_CLOSE_SEMI));
    return access;
}

void write_with(const std::string& path, const std::function<hid_t()>& open,
                const std::function<void(hid_t file)>& action) {
    try {
        Handle file(open());
        action(file);
        file.close();
    } catch (const Failure& failure) {
        if (failure.error_number() != 0) throw system_error("write", path, failure.error_number());
        throw Error(ErrorKind::system, "cannot write " + quote(path) + ": " + failure.what());
    }
}

Handle space(const std::vector<hsize_t>& dimensions) {
    if (dimensions.empty()) return Handle(H5Screate(H5S_SCALAR));
    return Handle(
        H5Screate_simple(static_cast<int>(dimensions.size()), dimensions.data(), nullptr));
}

std::vector<hsize_t> dimensions_of(hid_t space) {
    if (check(H5Sget_simple_extent_type(space)) == H5S_NULL) return {0};
    std::vector<hsize_t> dimensions(check(H5Sget_simple_extent_ndims(space)));
    check(H5Sget_simple_extent_dims(space, dimensions.data(), nullptr));
    return dimensions;
}

Handle string_type(size_t bytes) {
    Handle type(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(type, std::max<size_t>(bytes, 1)));
    check(H5Tset_strpad(type, H5T_STR_NULLPAD));
    return type;
}

void write_attribute(hid_t object, const std::string& name, hid_t type, const void* value,
                     const std::vector<hsize_t>& dimensions) {
    Handle attribute(
        H5Acreate2(object, name.c_str(), type, space(dimensions), H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, type, value));
    attribute.close();
}

void write_text_attribute(hid_t object, const std::string& name, std::string_view text) {
    write_attribute(object, name, string_type(text.size()), std::string(text).c_str());
}

Handle open_child(hid_t group, const std::string& name, H5I_type_t kind) {
    if (check(H5Lexists(group, name.c_str(), H5P_DEFAULT)) == 0) {
        throw Failure(quote(name) + " is missing", 0);
    }
    H5L_info_t link{};
    check(H5Lget_info(group, name.c_str(), &link, H5P_DEFAULT));
    if (link.type != H5L_TYPE_HARD) throw Failure(quote(name) + " is a soft or external link", 0);
    Handle child(H5Oopen(group, name.c_str(), H5P_DEFAULT));
    if (kind != H5I_BADID && H5Iget_type(child) != kind) {
        throw Failure(quote(name) + " is the wrong kind of object", 0);
    }
    return child;
}

void require_plain_storage(hid_t dataset, const std::string& name) {
    const Handle settings(H5Dget_create_plist(dataset));
    if (check(H5Pget_layout(settings)) == H5D_VIRTUAL ||
        check(H5Pget_external_count(settings)) > 0) {
        throw Failure(quote(name) + " is stored in another file", 0);
    }
    if (check(H5Pget_nfilters(settings)) > 0) {
        throw Failure(quote(name) + " has a filter, which 'h5repack -f NONE' removes", 0);
    }
}

bool is_unsigned(hid_t type, size_t bytes) {
    return H5Tget_class(type) == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_NONE &&
           H5Tget_size(type) == bytes;
}

bool is_fixed_string(hid_t type) {
    return H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 &&
           H5Tget_size(type) <= 16 * MiB;
}

std::string read_text_attribute(hid_t attribute) {
    const Handle type(H5Aget_type(attribute));
    std::string text(H5Tget_size(type), '\0');
    check(H5Aread(attribute, type, text.data()));
    text.erase(text.find_last_not_of('\0') + 1);
    return text;
}

}  // namespace simeck::hdf5

void simeck::start_hdf5_before_mpi() {
#ifdef H5_HAVE_PARALLEL
    hdf5::start();
#endif
}

#include "core/base/error.hpp"

#include <new>
#include <system_error>

namespace simeck {
namespace {

Error defect_error(const std::exception& error) {
    return {ErrorKind::defect, std::string("internal error: ") + error.what(),
            "this is a defect in simeck-mpi; please report it"};
}

}  // namespace

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {ErrorKind::system, "out of memory", Cure::more_memory};
    } catch (const std::system_error& error) {
        // What std::thread and std::async throw at a limit.
        if (error.code() != std::errc::resource_unavailable_try_again) return defect_error(error);
        return {ErrorKind::system, "cannot start a thread", Cure::more_threads};
    } catch (const std::exception& error) {
        return defect_error(error);
    }
}

}  // namespace simeck

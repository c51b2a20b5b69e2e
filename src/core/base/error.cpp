#include "core/base/error.hpp"

#include <new>

namespace simeck {

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {ErrorKind::system, "out of memory", Cure::more_memory};
    } catch (const std::exception& error) {
        return {ErrorKind::defect, std::string("internal error: ") + error.what(),
                "this is a defect in simeck-mpi; please report it"};
    }
}

}  // namespace simeck

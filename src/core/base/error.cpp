#include "core/base/error.hpp"

#include <new>

namespace simeck {

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {Exit::system, "out of memory", "raise the memory limit, or use fewer threads"};
    } catch (const std::exception& error) {
        return {Exit::defect, std::string("internal error: ") + error.what(),
                "this is a defect in simeck-mpi; please report it"};
    }
}

}  // namespace simeck

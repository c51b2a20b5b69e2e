#include "core/base/error.hpp"

#include <new>
#include <system_error>

namespace simeck {

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {ErrorKind::system, "out of memory", Cure::more_memory};
    } catch (const std::exception& error) {
        // This is what std::thread and std::async throw at a limit.
        const auto* refusal = dynamic_cast<const std::system_error*>(&error);
        if (refusal != nullptr && refusal->code() == std::errc::resource_unavailable_try_again)
            return {ErrorKind::system, "cannot start a thread", Cure::more_threads};
        return {ErrorKind::defect, std::string("internal error: ") + error.what(),
                "this is a defect in simeck-mpi; please report it"};
    }
}

}  // namespace simeck

#include "mount/mount.hpp"

#include <dlfcn.h>

#include "container/parser.hpp"
#include "core/base/text.hpp"

namespace simeck {

ServeFiles& load_fuse_module() {
    const std::string path = helper_path("simeck-fuse.so");
    if (!status_of(path)) {
        throw Error(ErrorKind::system,
                    "this simeck-mpi was built without FUSE: " + quote(path) + " is missing",
                    "install libfuse3's headers (Debian's libfuse3-dev), then build and install "
                    "it again");
    }
    void* const module = dlopen(path.c_str(), RTLD_NOW);
    if (module == nullptr) {
        throw Error(ErrorKind::system, "cannot load FUSE: " + escape(dlerror()),
                    "install libfuse3 (Debian's fuse3)");
    }
    void* const serve = dlsym(module, serve_files_symbol);
    if (serve == nullptr) {
        throw Error(ErrorKind::system, quote(path) + " is of another version",
                    "install the whole package again");
    }
    return *reinterpret_cast<ServeFiles*>(serve);
}

}  // namespace simeck

// A library for LD_PRELOAD that makes Zstandard claim the version in ZSTD_VERSION, such as 10504,
// and write valid frames of wrong bytes, as its block splitter then could.

#include <dlfcn.h>

#include <cstdlib>
#include <string>

extern "C" unsigned ZSTD_versionNumber() {
    const char* version = std::getenv("ZSTD_VERSION");
    return version != nullptr ? static_cast<unsigned>(std::stoul(version)) : 0;
}

extern "C" size_t ZSTD_compressCCtx(void* context, void* frame, size_t room, const void* bytes,
                                    size_t size, int level) {
    std::string changed(static_cast<const char*>(bytes), size);
    if (const size_t at = changed.find("fragile"); at != std::string::npos) changed[at] = 'F';
    const auto real =
        reinterpret_cast<decltype(&ZSTD_compressCCtx)>(dlsym(RTLD_NEXT, "ZSTD_compressCCtx"));
    return real(context, frame, room, changed.data(), size, level);
}

#pragma once

// What the few files that call OpenSSL share. No other header may include this one.

#include <openssl/err.h>

#include <memory>
#include <string>

#include "core/base/error.hpp"

namespace simeck {

template <auto free_function>
struct FreeWith {
    template <class T>
    void operator()(T* object) const {
        free_function(object);
    }
};

template <class T, auto free_function>
using Owned = std::unique_ptr<T, FreeWith<free_function>>;

inline void check_openssl(bool ok, const char* what) {
    if (ok) return;
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    throw Error(ErrorKind::system,
                std::string("OpenSSL could not do ") + what + ": " +
                    (reason != nullptr ? reason : "no reason given"),
                "check the memory limit and OpenSSL's configuration", Cure::fips_cipher);
}

template <class T>
T* checked(T* object, const char* what) {
    check_openssl(object != nullptr, what);
    return object;
}

}  // namespace simeck

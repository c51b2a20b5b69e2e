#pragma once

// What tests of owners, ACLs and other sites' habits share.

#include <unistd.h>

#include <string>

#include "support/sandbox.hpp"

/// Put before a command. site_mock.cpp explains the `settings`.
inline std::string at_site(const std::string& settings) {
    return "LD_PRELOAD=\"$BUILD/tests/libsite_mock.so $BUILD/tests/libfault_injector.so\" " +
           settings + " ";
}

/// Makes `d`, with three owners, ACLs and attributes. Where it gives false, the caller returns.
inline bool make_owned_tree(const Sandbox& box) {
    box.write("d/sub/f", "text");
    box.write("d/g", "text");
    const bool works = geteuid() == 0 && box.run(R"(
        ln d/g d/h; ln -s g d/link; chmod 640 d/g; chmod 440 d/sub/f
        setfacl -m u:1:rw,g::-,g:2:r d/g; setfacl -d -m u:3:rx d/sub; setfacl -m u:4:rx d
        setfattr -n user.note -v 0x00ff0a d/sub/f; setfattr -n user.empty d/sub
        chown 1:2 d/sub/f; chown -h 54321:54322 d/link d/sub)")
                                                 .code == 0;
    if (!works) skip_because("it needs root, setfacl, setfattr, and a file system that has both");
    return works;
}

inline std::string access_of(const Sandbox& box, const std::string& top) {
    return box
        .ok("cd " + top + R"(; find . -printf '%p %U %G %m\n' | sort
                  find . | sort | xargs getfattr -h -d -m - -e hex)")
        .out;
}

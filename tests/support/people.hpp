#pragma once

#include "support/sandbox.hpp"

/// A sandbox with a small tree `study`, and the SSH Ed25519 keys `ann` and `bob`.
class People : public Sandbox {
public:
    People() {
        ok("mkdir -p study/raw; echo notes >study/notes.txt; ln -s notes.txt study/link\n"
           "echo 'a long enough phrase' >phrase; chmod 600 phrase\n"
           "for name in ann bob; do ssh-keygen -qt ed25519 -N '' -C $name@lab -f $name; done");
        write_random("study/raw/run", 700'000);
    }

    /// Makes `NAME` and `NAME.pub`. False where age is too old.
    [[nodiscard]] bool makes_post_quantum_key(const std::string& name) const {
        return run("age-keygen -pq -o " + name + "; age-keygen -y " + name + " >" + name + ".pub")
                   .code == 0;
    }

    /// The holders' names as `info` gives them to this key.
    [[nodiscard]] std::string names_in(const std::string& container, const std::string& key) const {
        return ok("simeck-mpi info --json " + container + " -k " + key)
            .json("' '.join(k['name'] for k in j['keys'])");
    }
};

/// Starts a line, which then runs on a terminal and gets this answer.
inline std::string typing(const std::string& answer) {
    return R"("$PYTHON" "$SOURCE/tests/cli/type_at_prompts.py" ')" + answer + "' -- ";
}

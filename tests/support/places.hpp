#pragma once

// Finding a container's parts by asking it, and damaging them.

#include <algorithm>
#include <map>
#include <sstream>
#include <string>

#include "support/sandbox.hpp"

/// Bytes of a file.
struct Span {
    size_t first = 0;
    size_t end = 0;

    [[nodiscard]] size_t size() const { return end - first; }
    [[nodiscard]] std::string of(const std::string& content) const {
        return content.substr(first, size());
    }
};

/// Where a container's parts lie, by the names that places.py explains.
class Places {
public:
    Places(const Sandbox& box, const std::string& container) {
        std::istringstream lines(
            box.ok("$PYTHON \"$SOURCE/tests/support/places.py\" " + container).out);
        for (std::string part; lines >> part;) lines >> parts_[part].first >> parts_[part].end;
    }

    Span operator[](const std::string& part) const {
        INFO("the container should have the part " << part);
        REQUIRE(parts_.contains(part));
        return parts_.at(part);
    }
    [[nodiscard]] Span chunk(size_t number) const {
        return (*this)["chunk/" + std::to_string(number)];
    }
    /// Where this byte of the data is stored, if it was not compressed.
    [[nodiscard]] size_t of_byte(size_t position) const {
        return chunk(position / chunk(0).size()).first + position % chunk(0).size();
    }
    /// The file key, as a slot such as "slot/0" wraps it.
    [[nodiscard]] Span wrapped_key(const std::string& slot) const {
        return {(*this)[slot].first + 48, (*this)[slot].first + 96};
    }

private:
    std::map<std::string, Span> parts_;
};

inline void flip_byte(const Sandbox& box, const std::string& name, size_t at) {
    std::string content = box.read(name);
    content.at(at) ^= 1;
    box.write(name, content);
}

inline void overwrite(const Sandbox& box, const std::string& name, Span span, char filler = 0) {
    std::string content = box.read(name);
    REQUIRE(span.end <= content.size());
    std::fill_n(&content[span.first], span.size(), filler);
    box.write(name, content);
}

/// Copies a container of tests/data to `in.h5`, and decrypts it to `in`.
inline void use_sample(const Sandbox& box, const std::string& name) {
    box.ok("cp \"$DATA/" + name +
           ".h5\" in.h5; chmod 644 in.h5; simeck-mpi decrypt in.h5 -k k -o in");
}

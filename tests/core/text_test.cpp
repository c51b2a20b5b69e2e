#include "core/base/text.hpp"

#include "support/catch.hpp"

using namespace simeck;
using namespace std::string_literals;

TEST_CASE("names cannot steer a terminal") {
    CHECK(escape("plain name.txt") == "plain name.txt");
    CHECK(escape("gr\xc3\xbc\xc3\x9f") == "gr\xc3\xbc\xc3\x9f");
    CHECK(escape("a\nb\x1b[2J\\") == "a\\x0ab\\x1b[2J\\\\");
    CHECK(escape("\xff\xc2\x9b\xc0\xaf") == "\\xff\\xc2\\x9b\\xc0\\xaf");
    CHECK(escape("\xed\xa0\x80\xf4\x90\x80\x80\xe2\x82") ==
          "\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80\\xe2\\x82");
    CHECK(escape("\xe2\x80\x8f") == "\\xe2\\x80\\x8f");
}

TEST_CASE("a shell reads a quoted word back as one word") {
    CHECK(shell_word("a/b.h5") == "a/b.h5");
    CHECK(shell_word("") == "''");
    CHECK(shell_word("it's $(x)") == "'it'\\''s $(x)'");
    CHECK(shell_word("a\n'") == "$'a\\x0a\\''");
}

TEST_CASE("text loses its BOM and becomes UTF-8") {
    const auto decoded = [](const std::string& file) {
        return std::string(text_of(decode_text(bytes_of(file))));
    };
    CHECK(decoded("\xef\xbb\xbfhi") == "hi");
    CHECK(decoded("\xff\xfeh\0\xfc\0\xac\x20"s) == "h\xc3\xbc\xe2\x82\xac");
    CHECK(decoded("\xfe\xff\xd8\x3d\xde\x00"s) == "\xf0\x9f\x98\x80");
    CHECK_FALSE(is_utf8(decoded("\xff\xfeh\0i"s)));
    CHECK(decoded("\xfe\xff\0h\xd8\x3d\0i"s) == "h\xffi");
    CHECK(decoded("\xff\xfe").empty());
    CHECK(decoded("latin \xfc") == "latin \xfc");
}

TEST_CASE("unescape undoes escape") {
    for (int byte = 0; byte < 256; ++byte) {
        const std::string text =
            "\\xff\\" + std::string(1, static_cast<char>(byte)) + "x41\xe2\x80\xae";
        CHECK(simeck::unescape(simeck::escape(text)) == text);
    }
    CHECK(simeck::unescape("a\\b\\x4\\x-1\\") == "a\\b\\x4\\x-1\\");
}

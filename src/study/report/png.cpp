#include "study/report/sections.hpp"

#include <png.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"

namespace simeck {

std::string png_url(const Image& image, bool colour) {
    png_image png{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<uint32_t>(image.width / (colour ? 3 : 1)),
                  .height = static_cast<uint32_t>(image.height),
                  .format = colour ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY,
                  .flags = PNG_IMAGE_FLAG_FAST};  // no filter helps ciphertext
    Bytes file(PNG_IMAGE_PNG_SIZE_MAX(png));
    png_alloc_size_t size = file.size();
    if (png_image_write_to_memory(&png, file.data(), &size, 0, image.pixels.data(), 0, nullptr) ==
        0) {
        throw Error(ErrorKind::damaged,
                    "its image " + quote(image.name) + " cannot be drawn: " + png.message,
                    "run simeck-mpi analyze again");
    }
    return "data:image/png;base64," + to_base64(ByteView(file).first(size));
}

}  // namespace simeck

#pragma once

#include <string>

#include "container/results.hpp"

namespace simeck {

/// The image as a PNG in a data URL. With `colour`, each three bytes of a row are one pixel.
std::string png_url(const Image& image, bool colour);

}  // namespace simeck

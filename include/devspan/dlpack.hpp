// DLPack in and out: `from_dlpack`, `adopt_dlpack`, `to_dlpack` and `to_dlpack_legacy`.
// With a dlpack.h older than 1.0, only the legacy structs are served.
#pragma once

#include "devspan/devspan.hpp"
#include "devspan/dlpack/export.hpp"
#include "devspan/dlpack/import.hpp"

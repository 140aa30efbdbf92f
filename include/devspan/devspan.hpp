// Typed, checked views of GPU memory: the views, the checked casts, `launch`, its scope, and the
// arrays. Any C++17 compiler will do. Under NVRTC this gives what a kernel uses: the typed views,
// `indices`, the atomics, `widen` and `round_to`.
#pragma once

#include "devspan/core/dtype.hpp"
#include "devspan/core/number.hpp"
#include "devspan/kernel/atomics.hpp"
#include "devspan/kernel/indices.hpp"
#include "devspan/views/typed_views.hpp"

#ifndef __CUDACC_RTC__
#include "devspan/border/make_any_view.hpp"
#include "devspan/border/make_view.hpp"
#include "devspan/driver/pointer.hpp"
#include "devspan/launch/launch.hpp"
#include "devspan/launch/launch_scope.hpp"
#include "devspan/memory/array.hpp"
#include "devspan/views/disjoint.hpp"
#include "devspan/views/visit.hpp"
#endif

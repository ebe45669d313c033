#pragma once

// Standard attribute syntax, which GCC 12 needs beside [[nodiscard]].
#if !defined(_WIN32)
#define PIXFUSE_API [[gnu::visibility("default")]]
#elif defined(PIXFUSE_BUILDING)
#define PIXFUSE_API [[gnu::dllexport]]
#else
#define PIXFUSE_API [[gnu::dllimport]]
#endif

// Everything in pixfuse::detail is private to the library and may change in any release.
namespace pixfuse::detail {
struct Access;
}

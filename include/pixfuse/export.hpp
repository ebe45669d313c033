#pragma once

#if !defined(_WIN32)
#define PIXFUSE_API __attribute__((visibility("default")))
#elif defined(PIXFUSE_BUILDING)
#define PIXFUSE_API __declspec(dllexport)
#else
#define PIXFUSE_API __declspec(dllimport)
#endif

// Everything in pixfuse::detail is private to the library and may change in any release.
namespace pixfuse::detail {
struct Access;
}

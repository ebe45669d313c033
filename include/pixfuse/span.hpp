#pragma once

#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>
#include <version>

#ifdef __cpp_lib_span
#include <span>
#endif

namespace pixfuse {

/// Stands for std::span in the headers that also compile as C++17. It takes whatever a std::span does, and
/// one of const elements converts to a std::span.
template <class T>
class Span {
    // Pointers to arrays, so that const may be added but a derived class is refused.
    template <class Element>
    using IfViewable = std::enable_if_t<std::is_convertible_v<Element (*)[], T (*)[]>, int>;
    template <class Range>
    using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

public:
    constexpr Span() noexcept = default;
    // A template, so that the 0 of `{0, 1}` is no pointer.
    template <class Element, IfViewable<Element> = 0>
    constexpr Span(Element* first, std::size_t count) noexcept : data_(first), size_(count) {}
    template <std::size_t count>
    constexpr Span(T (&elements)[count]) noexcept : Span(elements, count) {}
    template <class Range, IfViewable<ElementOf<Range>> = 0>
    constexpr Span(Range&& range) : Span(std::data(range), std::size(range)) {}  // NOLINT(*-overload)
#ifdef __cpp_lib_span
    /// Iterators, and ranges without data(), which only C++20 knows to be contiguous.
    template <class... Sources, std::enable_if_t<std::is_constructible_v<std::span<T>, Sources...>, int> = 0>
    constexpr Span(Sources&&... sources) {  // NOLINT(*-overload)
        const std::span<T> elements(std::forward<Sources>(sources)...);
        data_ = elements.data();
        size_ = elements.size();
    }
#endif

    constexpr T* data() const noexcept { return data_; }
    constexpr std::size_t size() const noexcept { return size_; }
    constexpr bool empty() const noexcept { return size_ == 0; }
    constexpr T* begin() const noexcept { return data_; }
    constexpr T* end() const noexcept { return data_ + size_; }
    constexpr T& operator[](std::size_t index) const noexcept { return data_[index]; }

private:
    T* data_ = nullptr;
    std::size_t size_ = 0;
};

}  // namespace pixfuse

#pragma once

#include <pixfuse/channels.hpp>
#include <pixfuse/opencv/gpu_mat.hpp>

// Vectors as two planes, or as one image of two channels. Angles run from 0 to a full turn.
namespace pixfuse::opencv {

inline void magnitude(cv::InputArray xy, cv::OutputArray magnitude, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray both) {
        return rules::magnitude(rules::planes("magnitude", detail::image(both)));
    };
    detail::run_pure(stream, magnitude, rule, xy);
}
inline void magnitude(cv::InputArray x, cv::InputArray y, cv::OutputArray magnitude,
                      const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray across, cv::InputArray up) {
        return rules::magnitude(rules::planes("magnitude", detail::image(across), detail::image(up)));
    };
    detail::run_pure(stream, magnitude, rule, x, y);
}

inline void magnitudeSqr(cv::InputArray xy, cv::OutputArray magnitude,
                         const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray both) { return pixfuse::magnitude_sqr(detail::image(both)); };
    detail::run_pure(stream, magnitude, rule, xy);
}
inline void magnitudeSqr(cv::InputArray x, cv::InputArray y, cv::OutputArray magnitude,
                         const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray across, cv::InputArray up) {
        const Cartesian planes = rules::planes("magnitudeSqr", detail::image(across), detail::image(up));
        return pixfuse::magnitude_sqr(planes.x, planes.y);
    };
    detail::run_pure(stream, magnitude, rule, x, y);
}

inline void phase(cv::InputArray xy, cv::OutputArray angle, bool angleInDegrees = false,
                  const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray both, Angle unit) {
        return pixfuse::phase(detail::image(both), unit);
    };
    detail::run_pure(stream, angle, rule, xy, rules::angle_unit(angleInDegrees));
}
inline void phase(cv::InputArray x, cv::InputArray y, cv::OutputArray angle, bool angleInDegrees = false,
                  const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray across, cv::InputArray up, Angle unit) {
        const Cartesian planes = rules::planes("phase", detail::image(across), detail::image(up));
        return pixfuse::phase(planes.x, planes.y, unit);
    };
    detail::run_pure(stream, angle, rule, x, y, rules::angle_unit(angleInDegrees));
}

inline void cartToPolar(cv::InputArray x, cv::InputArray y, cv::OutputArray magnitude, cv::OutputArray angle,
                        bool angleInDegrees = false, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray across, cv::InputArray down, bool degrees) {
        return detail::both_of(rules::cart_to_polar(
            rules::planes("cartToPolar", detail::image(across), detail::image(down)), degrees));
    };
    detail::run_pure_for_all(stream, std::array{magnitude, angle}, rule, x, y, angleInDegrees);
}
inline void cartToPolar(cv::InputArray xy, cv::OutputArray magnitude, cv::OutputArray angle,
                        bool angleInDegrees = false, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray both, bool degrees) {
        return detail::both_of(
            rules::cart_to_polar(rules::planes("cartToPolar", detail::image(both)), degrees));
    };
    detail::run_pure_for_all(stream, std::array{magnitude, angle}, rule, xy, angleInDegrees);
}
inline void cartToPolar(cv::InputArray xy, cv::OutputArray magnitudeAngle, bool angleInDegrees = false,
                        const Stream& stream = Stream::Null()) {
    detail::run(stream, magnitudeAngle, [&] {
        const Polar polar =
            rules::cart_to_polar(rules::planes("cartToPolar", detail::image(xy)), angleInDegrees);
        return pixfuse::merge({polar.magnitude, polar.angle});
    });
}

/// An empty magnitude is 1.
inline void polarToCart(cv::InputArray magnitude, cv::InputArray angle, cv::OutputArray x, cv::OutputArray y,
                        bool angleInDegrees = false, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray length, cv::InputArray direction, bool degrees) {
        return detail::both_of(
            rules::polar_to_cart(detail::image(length), detail::image(direction), degrees));
    };
    detail::run_pure_for_all(stream, std::array{x, y}, rule, magnitude, angle, angleInDegrees);
}
inline void polarToCart(cv::InputArray magnitude, cv::InputArray angle, cv::OutputArray xy,
                        bool angleInDegrees = false, const Stream& stream = Stream::Null()) {
    detail::run(stream, xy, [&] {
        const Cartesian planes =
            rules::polar_to_cart(detail::image(magnitude), detail::image(angle), angleInDegrees);
        return pixfuse::merge({planes.x, planes.y});
    });
}
inline void polarToCart(cv::InputArray magnitudeAngle, cv::OutputArray xy, bool angleInDegrees = false,
                        const Stream& stream = Stream::Null()) {
    detail::run(stream, xy, [&] {
        return polar_to_cart(detail::image(magnitudeAngle), rules::angle_unit(angleInDegrees));
    });
}

}  // namespace pixfuse::opencv

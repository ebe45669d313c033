#pragma once

// Bouguet, "Pyramidal implementation of the Lucas Kanade feature tracker", 2000: one point. The CPU back end
// includes this file and NVRTC compiles it.
//
// track_windows takes the two frames of each level, from the finest on, which are 8U or 32F; the 32FC2
// guesses; and the 32FC2 points. It gives where they have gone, the 8U mask of those found, and their errors.
// Without points, the guesses and the results are the shifts of their own pixels.
//
// A pixel outside the earlier frame has no gradient, so it has no say. Other reads outside are mirrored.
namespace pixfuse::ir {

struct Offset {
    float x;
    float y;
};

/// The sums of the products of a window's gradients.
struct Texture {
    float xx = 0;
    float xy = 0;
    float yy = 0;
};

/// Gives the steps of a window that has enough texture.
struct Stepper {
    // Over the trace, so that no scale of the pixels overflows.
    Stepper(Texture sums, float least_texture) {
        const float trace = sums.xx + sums.yy;
        texture = {sums.xx / trace, sums.xy / trace, sums.yy / trace};
        const float determinant = texture.xx * texture.yy - texture.xy * texture.xy;
        constexpr float least_determinant = 1e-5F;
        const float least = least_texture / trace;
        has_texture = determinant > least_determinant && least < 0.5F && determinant >= least * (1 - least);
        gain = 1 / (determinant * trace);
    }

    /// Returns whether another step should follow.
    bool move(Offset& shift, Offset pull) {
        const Offset step{(texture.yy * pull.x - texture.xy * pull.y) * gain,
                          (texture.xx * pull.y - texture.xy * pull.x) * gain};
        constexpr float settled = 0.01F * 0.01F;
        const bool has_settled = step.x * step.x + step.y * step.y <= settled;
        // Where a step undoes the last one, the place lies between them.
        const Offset both{step.x + last_step.x, step.y + last_step.y};
        const bool swings = !has_settled && both.x * both.x < settled && both.y * both.y < settled;
        const float share = swings ? 0.5F : 1;
        shift = {shift.x + share * step.x, shift.y + share * step.y};
        last_step = step;
        return !has_settled && !swings;
    }

    Texture texture;
    bool has_texture;
    float gain;
    Offset last_step{1e9F, 1e9F};
};

inline bool can_track(Offset at, Offset frame_size) {
    return at.x > -1 && at.y > -1 && at.x < frame_size.x && at.y < frame_size.y;
}

/// As Border::reflect_101, up to a whole frame away. Beyond that it is 0.
inline int mirrored(int index, int length) {
    const int away = index < 0 ? -index : index;
    const int back = 2 * (length - 1) - away;
    const int nearer = back < away ? back : away;
    return nearer < 0 ? 0 : nearer;
}

/// The top left of a window, as a whole pixel and the way from there to the next ones.
struct Corner {
    int x;
    int y;
    Offset part;

    /// It is exact where all four are equal, so a flat window has no gradient.
    float blend(float own, float right, float below, float diagonal) const {
        const float upper = own + part.x * (right - own);
        return upper + part.y * (below + part.x * (diagonal - below) - upper);
    }
};

/// Scharr's derivative, from the differences across three neighbouring lines.
inline float scharr_slope(float before, float own, float after) {
    return (before + after) * (3 / 32.0F) + own * (10 / 32.0F);
}

struct Track {
    Offset result;
    bool is_found = false;
    float error = 0;
};

/// The payload of track_windows.
struct Tracking {
    /// Enough for any frame of under 2^31 pixels.
    static constexpr int most_levels = 16;

    int width;  ///< Of the window.
    int height;
    int iterations;
    int levels;
    float shift_scale;    ///< From the guesses' units to the pixels of the coarsest level.
    float least_texture;  ///< A window needs so much in every direction: of the lesser eigenvalue of its
                          ///< Texture.

    Corner corner_of(Offset centre) const {
        const float left = centre.x - static_cast<float>(width - 1) * 0.5F;
        const float top = centre.y - static_cast<float>(height - 1) * 0.5F;
        const int x = static_cast<int>(left) - (left < 0 ? 1 : 0);
        const int y = static_cast<int>(top) - (top < 0 ? 1 : 0);
        return {x, y, {left - static_cast<float>(x), top - static_cast<float>(y)}};
    }

    /// Whether a window there still touches the frame. A point may leave it on its way, and come back.
    bool can_reach(Offset centre, Offset frame_size) const {
        const Offset half{static_cast<float>(width - 1) * 0.5F, static_cast<float>(height - 1) * 0.5F};
        return can_track({centre.x + half.x, centre.y + half.y},
                         {frame_size.x + 2 * half.x, frame_size.y + 2 * half.y});
    }

    /// A Window has `Offset open(level)`, which gives the frames' size there, and `Texture take(Corner)`,
    /// which reads the earlier frame. Of the later one it has `Offset pull(Corner)`, the sum of the gradient
    /// times the difference, and `float error(Corner)`.
    template <class Window>
    Track follow(Offset point, Offset guess, bool is_shift, bool wants_error, Window& window) const {
        // An infinite point that is its own guess stays where it is.
        const auto way = [&](float from, float to) { return is_shift ? to : to == from ? 0 : to - from; };
        Track track{{way(point.x, guess.x), way(point.y, guess.y)}};
        for (int level = levels - 1; level >= 0; --level) {
            const float scale = 1 / static_cast<float>(1 << level);
            const float growth = level == levels - 1 ? shift_scale : 2;
            track = follow_on(level, {point.x * scale, point.y * scale},
                              {track.result.x * growth, track.result.y * growth}, wants_error && level == 0,
                              window);
        }
        if (!is_shift) track.result = {point.x + track.result.x, point.y + track.result.y};
        return track;
    }

    /// In the level's pixels. The result is a shift.
    template <class Window>
    Track follow_on(int level, Offset point, Offset shift, bool wants_error, Window& window) const {
        const Offset size = window.open(level);
        const Track lost{shift};
        const auto target = [&] { return Offset{point.x + shift.x, point.y + shift.y}; };
        if (!can_track(point, size)) return lost;
        Stepper stepper(window.take(corner_of(point)), least_texture);
        if (!stepper.has_texture) return lost;
        for (int round = 0; round < iterations && can_reach(target(), size); ++round) {
            if (!stepper.move(shift, window.pull(corner_of(target())))) break;
        }
        if (!(level == 0 ? can_track(target(), size) : can_reach(target(), size))) return lost;
        return {shift, true, wants_error ? window.error(corner_of(target())) : 0};
    }
};

}  // namespace pixfuse::ir

#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#define PIXFUSE_FEW_TURNS
// GCC would keep these loops, and so their values in memory.
#define PIXFUSE_EACH_CHANNEL _Pragma("GCC unroll 3")
#else
// Unrolled, a loop over a pixel's few modes takes twice the registers.
#define PIXFUSE_FEW_TURNS _Pragma("unroll 1")
#define PIXFUSE_EACH_CHANNEL
#endif

// What a background model does for one pixel. The CPU back end includes this file and NVRTC compiles it.
//
// learn_mixture takes the frame as a source, a Learning as a scalar or as weights, and the model if there is
// one yet. It gives the new model and the mask. A model is a grid of planes of the frame's size: a row of
// them for each mode, and a column for each field.
namespace pixfuse::ir {

#ifndef __CUDACC_RTC__
using std::sqrt;
#endif

struct Learning {
    float rate;
    float first_variance;
    float least_variance;
    float greatest_variance;
};

/// The payload of learn_mixture.
struct Mixture {
    enum Kind { mog2, mog };

    Kind kind;
    float background_ratio;
    float threshold;
    float joining_threshold;
    float pruning;
    float darkest_shadow;
    int shadow_value;
};

/// Both have a weight and the means. Then MOG2 has one variance, and MOG one for each channel and a key to
/// rank by.
constexpr int fields_of(Mixture::Kind kind, int channels) {
    return kind == Mixture::mog2 ? 2 + channels : 2 + 2 * channels;
}

/// What a frame does to one of MOG2's weights, before they are scaled to a sum of 1.
struct Fading {
    float rate;
    float pruned;

    /// 0 if the mode ends.
    float of(float weight, bool is_joined) const {
        const float faded = (1 - rate) * weight - pruned + (is_joined ? rate : 0);
        return faded >= pruned ? faded : 0;
    }
};

/// One pixel's modes, in order of rank. The first without weight ends the list.
template <Mixture::Kind kind, int channels>
struct Modes {
    static constexpr int fields = fields_of(kind, channels);
    using Pixel = float[channels];

    /// One of MOG2's modes, without its weight.
    struct Gaussian {
        Pixel mean;
        float variance;

        float squared_distance(const Pixel& x, float gain = 1) const {
            float sum = 0;
            PIXFUSE_EACH_CHANNEL
            for (int c = 0; c < channels; ++c) sum += (x[c] - gain * mean[c]) * (x[c] - gain * mean[c]);
            return sum;
        }

        void move_towards(const Pixel& x, float distance, float share, const Learning& learning) {
            PIXFUSE_EACH_CHANNEL
            for (int c = 0; c < channels; ++c) mean[c] += share * (x[c] - mean[c]);
            variance += share * (distance - variance);
            if (variance < learning.least_variance) variance = learning.least_variance;
            if (variance > learning.greatest_variance) variance = learning.greatest_variance;
        }
    };

    float* first;
    unsigned long long mode_step;  ///< In bytes, as is the next.
    unsigned long long field_step;
    int capacity;

    float& field(unsigned mode, int index) const {
        return *reinterpret_cast<float*>(reinterpret_cast<char*>(first) + mode * mode_step +
                                         index * field_step);
    }
    float& weight(int mode) const { return field(mode, 0); }
    float& mean(int mode, int channel) const { return field(mode, 1 + channel); }
    float& variance(int mode, int channel = 0) const { return field(mode, 1 + channels + channel); }
    float& key(int mode) const { return field(mode, fields - 1); }

    Gaussian gaussian(int mode) const {
        Gaussian own{{}, variance(mode)};
        PIXFUSE_EACH_CHANNEL
        for (int c = 0; c < channels; ++c) own.mean[c] = mean(mode, c);
        return own;
    }

    void set_gaussian(int mode, const Gaussian& own) const {
        PIXFUSE_EACH_CHANNEL
        for (int c = 0; c < channels; ++c) mean(mode, c) = own.mean[c];
        variance(mode) = own.variance;
    }

    float weight_after(int mode) const { return mode + 1 < capacity ? weight(mode + 1) : 0; }
    bool has(int mode) const { return mode < capacity && weight(mode) > 0; }

    /// From another model of the same size, which may be absent.
    void start_from(const Modes& other) const {
        PIXFUSE_FEW_TURNS
        for (int mode = 0; mode < capacity; ++mode) {
            for (int i = 0; i < fields; ++i)
                field(mode, i) = other.first != nullptr ? other.field(mode, i) : 0;
        }
    }

    /// NaN or an infinity would stay in the model for long.
    static bool is_finite(const Pixel& x) {
        float zero = 0;
        PIXFUSE_EACH_CHANNEL
        for (int c = 0; c < channels; ++c) zero += x[c] * 0;
        return zero == 0;
    }

    float total_variance(int mode) const {
        float sum = 0;
        PIXFUSE_EACH_CHANNEL
        for (int c = 0; c < channels; ++c) sum += variance(mode, c);
        return sum;
    }

    /// Gives the mode's new rank.
    int rise(int mode) const {
        for (; mode > 0 && key(mode) > key(mode - 1); --mode) {
            for (int i = 0; i < fields; ++i) {
                const float own = field(mode, i);
                field(mode, i) = field(mode - 1, i);
                field(mode - 1, i) = own;
            }
        }
        return mode;
    }

    void place(int mode, float new_weight, const Pixel& x, float new_variance) const {
        weight(mode) = new_weight;
        PIXFUSE_EACH_CHANNEL
        for (int c = 0; c < channels; ++c) mean(mode, c) = x[c];
        PIXFUSE_EACH_CHANNEL
        for (int c = 0; c < channels; ++c) variance(mode, c) = new_variance;
    }

    /// Prati and others, "Detecting moving shadows", 2003.
    bool is_shadow(const Pixel& x, const Mixture& mixture) const {
        float before = 0;
        for (int mode = 0; has(mode) && before <= mixture.background_ratio; before += weight(mode++)) {
            const Gaussian own = gaussian(mode);
            float along = 0;
            float length = 0;
            PIXFUSE_EACH_CHANNEL
            for (int c = 0; c < channels; ++c) {
                along += x[c] * own.mean[c];
                length += own.mean[c] * own.mean[c];
            }
            if (length == 0) return false;
            if (!(along <= length && along >= mixture.darkest_shadow * length)) continue;
            const float gain = along / length;
            if (own.squared_distance(x, gain) < mixture.threshold * own.variance * gain * gain) return true;
        }
        return false;
    }

    /// What MOG2 makes of a pixel, before it changes the model.
    struct Match {
        Gaussian gaussian;
        int mode = -1;  ///< The one that the pixel joins.
        float distance = 0;
        float old_weight = 0;
        float total = 0;  ///< Of the new weights.
        int count = 0;
        int lasting = 0;  ///< So many modes do not end.
        bool is_background = false;
    };

    /// It writes nothing, and reads each weight a turn early, so a GPU waits for memory once for each mode.
    Match match_of(const Pixel& x, const Mixture& mixture, const Fading& fading) const {
        Match match{gaussian(0)};
        for (float own = weight(0), next = weight_after(0);;) {
            if (match.mode < 0) {
                match.distance = match.gaussian.squared_distance(x);
                match.old_weight = own;
                const float spread = own > 0 ? match.gaussian.variance : 0;
                match.is_background |=
                    match.total < mixture.background_ratio && match.distance < mixture.threshold * spread;
                if (match.distance < mixture.joining_threshold * spread) match.mode = match.count;
            }
            const float faded = fading.of(own, match.mode == match.count);
            match.total += faded;
            match.lasting += faded > 0 ? 1 : 0;
            ++match.count;
            if (!(next > 0)) return match;
            own = next;
            next = weight_after(match.count);
            if (match.mode < 0) match.gaussian = gaussian(match.count);
        }
    }

    /// Gives the first `count` modes their new weights. The one at `hole` is replaced, and rises past those
    /// whose old weight it `passes`.
    template <class NewWeight, class Passes>
    void rank_anew(int count, NewWeight new_weight, Passes passes, int hole, float old_weight,
                   float own_weight, const Gaussian& own) const {
        PIXFUSE_FEW_TURNS
        for (int mode = count - 1; mode >= 0; --mode) {
            if (mode == hole) continue;
            const float other = weight(mode);
            const bool is_passed = mode + 1 == hole && passes(other);
            if (is_passed) {
                set_gaussian(hole--, gaussian(mode));
                old_weight = other;
            }
            weight(is_passed ? mode + 1 : mode) = new_weight(other);
        }
        if (hole < 0) return;
        // A pixel's only mode keeps its weight, which saves a twelfth of the bytes.
        if (own_weight != old_weight) weight(hole) = own_weight;
        set_gaussian(hole, own);
    }

    /// Zivkovic, "Improved adaptive Gaussian mixture model for background subtraction", 2004.
    int learn_mog2(const Pixel& x, const Mixture& mixture, const Learning& learning) const {
        const float rate = learning.rate;
        const Fading fading{rate, rate * mixture.pruning};
        const Match match = match_of(x, mixture, fading);
        if (!is_finite(x)) return 255;
        const bool starts_one = match.mode < 0 && rate > 0;
        const float scale = match.total > 0 ? 1 / match.total : 0;
        const float kept = starts_one ? 1 - rate : 1;
        Gaussian own = match.gaussian;
        int hole = match.mode;
        float own_weight = fading.of(match.old_weight, true);
        if (starts_one) {
            // The modes that end are the lightest, so they are the last.
            hole = match.lasting < capacity ? match.lasting : capacity - 1;
            own_weight = hole == 0 ? 1 : rate;
            PIXFUSE_EACH_CHANNEL
            for (int c = 0; c < channels; ++c) own.mean[c] = x[c];
            own.variance = learning.first_variance;
        } else if (own_weight > 0) {
            own.move_towards(x, match.distance, rate / own_weight, learning);
        }
        // Weights often tie but for their rounding, so the order of these steps shows in the masks.
        const auto new_weight = [&](float old) { return fading.of(old, false) * scale * kept; };
        const auto passes = [&](float old) {
            return own_weight >= (starts_one ? new_weight(old) : fading.of(old, false));
        };
        rank_anew(match.count, new_weight, passes, hole, starts_one ? 0 : match.old_weight,
                  starts_one ? own_weight : own_weight * scale, own);
        if (match.is_background) return 0;
        return mixture.shadow_value != 255 && is_shadow(x, mixture) ? mixture.shadow_value : 255;
    }

    /// KaewTraKulPong and Bowden, "An improved adaptive background mixture model", 2001.
    int learn_mog(const Pixel& x, const Mixture& mixture, const Learning& learning) const {
        if (!is_finite(x)) return 255;
        constexpr float first_weight = 0.05F;
        const float rate = learning.rate;
        int own = 0;
        while (has(own) && !(gaussian(own).squared_distance(x) < mixture.threshold * total_variance(own)))
            ++own;
        if (rate > 0) {
            if (has(own)) {
                PIXFUSE_EACH_CHANNEL
                for (int c = 0; c < channels; ++c) {
                    const float away = x[c] - mean(own, c);
                    const float next = variance(own, c) + rate * (away * away - variance(own, c));
                    mean(own, c) += rate * away;
                    variance(own, c) = next < learning.least_variance ? learning.least_variance : next;
                }
                key(own) = weight(own) / sqrt(total_variance(own));
                weight(own) += rate * (1 - weight(own));
                own = rise(own);
            } else {
                own -= own == capacity ? 1 : 0;
                place(own, first_weight, x, learning.first_variance);
                key(own) = first_weight / sqrt(total_variance(own));
            }
            normalise();
        }
        if (!has(own)) return 255;
        float before = 0;
        for (int mode = 0; mode < own; ++mode) before += weight(mode);
        return before <= mixture.background_ratio ? 0 : 255;
    }

    /// MOG never drops a mode, so a weight must not fade to 0, which would end the list.
    void normalise() const {
        constexpr float faintest = 1e-30F;
        float total = 0;
        int count = 0;
        for (; has(count); ++count) total += weight(count);
        PIXFUSE_FEW_TURNS
        for (int mode = 0; mode < count; ++mode) {
            const float share = weight(mode) * (1 / total);
            weight(mode) = share < faintest ? faintest : share;
            key(mode) = share < faintest ? 0 : key(mode) * (1 / total);
        }
    }

    /// It comes before learn(). The earlier model may be this one, or absent.
    void follow(const Modes& earlier, const Learning& learning) const {
        if (earlier.first != first || learning.rate >= 1) start_from(learning.rate >= 1 ? Modes{} : earlier);
    }

    /// Gives the mask's value.
    template <class Elements>
    int learn(const Elements& pixel, const Mixture& mixture, const Learning& learning) const {
        Pixel x;
        PIXFUSE_EACH_CHANNEL
        for (int c = 0; c < channels; ++c) x[c] = pixel[c];
        if constexpr (kind == Mixture::mog2) {
            return learn_mog2(x, mixture, learning);
        } else {
            return learn_mog(x, mixture, learning);
        }
    }
};

}  // namespace pixfuse::ir

#undef PIXFUSE_FEW_TURNS
#undef PIXFUSE_EACH_CHANNEL

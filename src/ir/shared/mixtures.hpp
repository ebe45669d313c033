#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

// What a background model does for one pixel. The CPU back end includes this file and NVRTC compiles it.
//
// learn_mixture takes the frame, a Learning as a scalar, and the model if there is one yet. It gives the new
// model and the mask. A model is a grid of planes of the frame's size: a row of them for each mode, and a
// column for each field.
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

/// One pixel's modes, in order of rank. The first without weight ends the list.
template <Mixture::Kind kind, int channels>
struct Modes {
    static constexpr int fields = fields_of(kind, channels);
    using Pixel = float[channels];

    float* first;
    long long mode_step;
    int field_step;
    int capacity;

    float& field(int mode, int index) const { return first[mode * mode_step + index * field_step]; }
    float& weight(int mode) const { return field(mode, 0); }
    float& mean(int mode, int channel) const { return field(mode, 1 + channel); }
    float& variance(int mode, int channel = 0) const { return field(mode, 1 + channels + channel); }
    /// Which is MOG2's weight.
    float& key(int mode) const { return field(mode, kind == Mixture::mog2 ? 0 : fields - 1); }

    bool has(int mode) const { return mode < capacity && weight(mode) > 0; }

    /// From another model of the same size, or from none.
    void start_from(const float* other, long long other_step) const {
        for (int mode = 0; mode < capacity; ++mode) {
            for (int i = 0; i < fields; ++i)
                field(mode, i) = other != nullptr ? other[mode * other_step + i * field_step] : 0;
        }
    }

    float squared_distance(int mode, const Pixel& x, float gain = 1) const {
        float sum = 0;
        for (int c = 0; c < channels; ++c)
            sum += (x[c] - gain * mean(mode, c)) * (x[c] - gain * mean(mode, c));
        return sum;
    }

    float total_variance(int mode) const {
        float sum = 0;
        for (int c = 0; c < channels; ++c) sum += variance(mode, c);
        return sum;
    }

    /// Gives the mode's new rank.
    int rise(int mode) const {
        for (; mode > 0 && (kind == Mixture::mog2 ? key(mode) >= key(mode - 1) : key(mode) > key(mode - 1));
             --mode) {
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
        for (int c = 0; c < channels; ++c) mean(mode, c) = x[c];
        variance(mode) = new_variance;
        for (int c = 1; c < channels && kind == Mixture::mog; ++c) variance(mode, c) = new_variance;
    }

    /// Prati and others, "Detecting moving shadows", 2003.
    bool is_shadow(const Pixel& x, const Mixture& mixture) const {
        float before = 0;
        for (int mode = 0; has(mode) && before <= mixture.background_ratio; before += weight(mode++)) {
            float along = 0;
            float length = 0;
            for (int c = 0; c < channels; ++c) {
                along += x[c] * mean(mode, c);
                length += mean(mode, c) * mean(mode, c);
            }
            if (length == 0) return false;
            if (!(along <= length && along >= mixture.darkest_shadow * length)) continue;
            const float gain = along / length;
            if (squared_distance(mode, x, gain) < mixture.threshold * variance(mode) * gain * gain)
                return true;
        }
        return false;
    }

    /// Zivkovic, "Improved adaptive Gaussian mixture model for background subtraction", 2004.
    int learn_mog2(const Pixel& x, const Mixture& mixture, const Learning& learning) const {
        const float rate = learning.rate;
        const float pruned = rate * mixture.pruning;
        bool is_background = false;
        bool has_joined = false;
        float total = 0;
        int count = 0;
        for (int mode = 0; has(mode); ++mode) {
            float own = (1 - rate) * weight(mode) - pruned;
            bool joins = false;
            if (!has_joined) {
                const float distance = squared_distance(mode, x);
                const float spread = variance(mode);
                is_background |= total < mixture.background_ratio && distance < mixture.threshold * spread;
                has_joined = joins = distance < mixture.joining_threshold * spread;
                if (joins) {
                    own += rate;
                    const float share = rate / own;
                    for (int c = 0; c < channels; ++c) mean(mode, c) += share * (x[c] - mean(mode, c));
                    const float next = spread + share * (distance - spread);
                    const float raised = next < learning.least_variance ? learning.least_variance : next;
                    variance(mode) =
                        raised > learning.greatest_variance ? learning.greatest_variance : raised;
                }
            }
            // The modes that end here are the lightest, so they are the last.
            const bool stays = own >= pruned && own > 0;
            weight(mode) = stays ? own : 0;
            if (!stays) continue;
            total += own;
            ++count;
            if (joins) rise(mode);
        }
        const bool starts_one = !has_joined && rate > 0;
        const float kept = starts_one ? 1 - rate : 1;
        for (int mode = 0; mode < count; ++mode) weight(mode) = weight(mode) * (1 / total) * kept;
        if (starts_one) {
            const int last = count < capacity ? count : capacity - 1;
            place(last, last == 0 ? 1 : rate, x, learning.first_variance);
            rise(last);
        }
        if (is_background) return 0;
        return mixture.shadow_value != 255 && is_shadow(x, mixture) ? mixture.shadow_value : 255;
    }

    /// KaewTraKulPong and Bowden, "An improved adaptive background mixture model", 2001.
    int learn_mog(const Pixel& x, const Mixture& mixture, const Learning& learning) const {
        constexpr float first_weight = 0.05F;
        const float rate = learning.rate;
        int own = 0;
        while (has(own) && !(squared_distance(own, x) < mixture.threshold * total_variance(own))) ++own;
        if (rate > 0) {
            if (has(own)) {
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
        for (int mode = 0; mode < count; ++mode) {
            const float share = weight(mode) * (1 / total);
            weight(mode) = share < faintest ? faintest : share;
            key(mode) = share < faintest ? 0 : key(mode) * (1 / total);
        }
    }

    /// Gives the mask's value. `earlier` is the pixel's place in the last model, which may be this one, or
    /// null.
    template <class T>
    int learn(const T* pixel, const float* earlier, long long earlier_step, const Mixture& mixture,
              const Learning& learning) const {
        if (earlier != first || learning.rate >= 1)
            start_from(learning.rate >= 1 ? nullptr : earlier, earlier_step);
        Pixel x;
        for (int c = 0; c < channels; ++c) {
            x[c] = pixel[c];
            if (!(x[c] * 0 == 0)) return 255;  // NaN or an infinity would stay in the model for long.
        }
        if constexpr (kind == Mixture::mog2) {
            return learn_mog2(x, mixture, learning);
        } else {
            return learn_mog(x, mixture, learning);
        }
    }
};

}  // namespace pixfuse::ir

#pragma once

#include "ir/tiling.hpp"

// The estimates by which a Tiling is chosen. They are round figures, checked against an H100.
namespace pixfuse::ir {

inline double words_of(Type type) {
    return static_cast<double>(size_of(type)) / 4;
}

/// The instructions for each pixel, those of frames aside.
double pixel_work(const Program& program);

/// What a tier asks of a thread, for each pixel of its group unless noted.
class TierDemands {
public:
    /// That hold values. With more, few threads fit a multiprocessor.
    static constexpr double ample_registers = 80;

    /// With several turns, the tier is that for one channel.
    explicit TierDemands(const Program& tier, int turns = 1);

    Tiling::Tier tier_of(int halo, int rows) const;
    double registers(int pixels, int rows) const;
    /// Of one swath, in instructions.
    double cost(int pixels, int rows, bool trades) const;

    double widest = 0;              ///< In words.
    std::vector<Type> whole_words;  ///< A group of these is shuffled as it lies.

private:
    /// Registers that are held for each row, up to a frame's height.
    struct Held {
        double words;
        int most_rows;
    };

    void add_frame(const Program& tier, const Instruction& i);
    void add_turns(const Program& tier, int turns);

    bool takes_turns_;  ///< Its code then runs several times, and may be longer.
    double per_row_;
    double per_source_row_ = 0;
    double shuffles_ = 0;  ///< For each row of a whole group.
    double always_held_ = 0;
    std::vector<Held> held_;
    int above_ = 0;
    int below_ = 0;
    int least_above_ = Frame::max_side;  ///< Of any filter; 0 if there is a window.
    int least_below_ = Frame::max_side;
    std::vector<Type> accessed_;  ///< In memory.
};

}  // namespace pixfuse::ir

#include "cpu/row_run.hpp"

#include <algorithm>

#include "cpu/tile_run.hpp"
#include "ir/rings.hpp"
#include "memory/storage.hpp"

namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using ir::Instruction;

/// Runs a program on one thread, a row at a time. All the rows of a view that it stores are one buffer.
class RowRun {
public:
    RowRun(const TileProgram& kernel, const Arguments& outer, Rings* rings, Size size)
        : views_(with_rings(outer.views, kernel, {&kernel, 1}, size)),
          arguments_{size, views_, outer.payloads},
          run_(kernel, arguments_, true),
          thread_{{kernel, true}, rings} {
        run_.begin_rows(thread_);
    }

    std::span<const detail::View> views() const { return views_; }
    void aim(int view, std::byte* row) { views_[view].data = row; }
    void run(int y) const { run_.run_row(thread_, y); }

private:
    std::vector<detail::View> views_;
    Arguments arguments_;
    TileRun run_;
    TileThread thread_;
};

class ProgramRows final : public SourceRows {
public:
    ProgramRows(const TileProgram& source, const Arguments& outer, Rings* rings, Size size)
        : source_(source),
          run_(source, outer, rings, size),
          input_(run_.views(), source.inputs.empty() ? 0 : source.inputs[0].view, rings) {}

    const std::byte* find(int y) const override {
        return source_.steps.empty() && !source_.inputs.empty() ? input_.row(y) : nullptr;
    }

    void compute(int y, std::byte* out) override {
        run_.aim(source_.program.stores[0].view, out);
        run_.run(y);
    }

    Depth depth() const override { return source_.program.code[source_.program.stores[0].value].type.depth; }

    bool may_read_ahead() const override {
        return std::ranges::none_of(source_.program.code,
                                    [](const Instruction& i) { return i.on_chip >= 0; });
    }

private:
    const TileProgram& source_;
    RowRun run_;
    ImageRows input_;
};

class TierRings final : public Rings {
public:
    TierRings(const TileProgram& kernel, const Arguments& arguments) : rings_(arguments.views.size()) {
        for (std::size_t index = 0; index < kernel.tiers.size(); ++index) {
            const TileProgram& tier = kernel.tiers[index];
            const Size size = arguments.views[tier.outputs[0].view].size;
            const int rows = std::min(ir::ring_rows(kernel.program, index), size.height);
            tiers_.push_back(
                {tier, std::make_unique<RowRun>(tier, arguments, this, size), std::vector(rows, -1)});
            for (const TileProgram::Port& output : tier.outputs) {
                const std::size_t step = detail::round_up(size.width * output.pixel_bytes, cache_line_bytes);
                rings_[output.view] = {index, step, detail::allocate_host(rows * step)};
            }
        }
    }

    std::byte* row(int view, int y) override {
        auto& [kernel, run, held] = tiers_[rings_[view].tier];
        const std::size_t slot = y % static_cast<int>(held.size());
        if (std::exchange(held[slot], y) != y) {
            for (const TileProgram::Port& output : kernel.outputs)
                run->aim(output.view, rings_[output.view].row(slot));
            run->run(y);
        }
        return rings_[view].row(slot);
    }

private:
    struct Tier {
        const TileProgram& kernel;
        std::unique_ptr<RowRun> run;
        std::vector<int> held;  ///< The row in each slot of its rings.
    };

    struct Ring {
        std::byte* row(std::size_t slot) const { return memory->data + slot * step; }

        std::size_t tier;
        std::size_t step;
        std::shared_ptr<detail::Block> memory;
    };

    std::vector<Tier> tiers_;
    std::vector<Ring> rings_;  ///< By view.
};

}  // namespace

std::vector<detail::View> with_rings(std::span<const detail::View> shared, const TileProgram& kernel,
                                     std::span<const TileProgram> writers, Size size) {
    std::vector<detail::View> views(shared.begin(), shared.end());
    views.resize(kernel.program.views);
    for (const TileProgram& writer : writers) {
        for (const ir::Store& store : writer.program.stores)
            views[store.view] = {.size = size, .type = writer.program.code[store.value].type};
    }
    return views;
}

std::unique_ptr<SourceRows> rows_of(const TileProgram& source, const Arguments& arguments, Rings* rings,
                                    Size size) {
    return std::make_unique<ProgramRows>(source, arguments, rings, size);
}

std::unique_ptr<SourceRows> rows_of(const detail::Kernel& source, const Arguments& outer, Size size) {
    return rows_of(static_cast<const TileProgram&>(source), outer, nullptr, size);
}

std::unique_ptr<Rings> rings_of(const TileProgram& kernel, const Arguments& arguments) {
    return kernel.tiers.empty() ? nullptr : std::make_unique<TierRings>(kernel, arguments);
}

}  // namespace pixfuse::cpu

#pragma once

#include "cuda/codegen/generator.hpp"
#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

class StandIn;

/// A Program on a GPU. It has a function for aligned views and one for the rest, each with a twin for
/// either kind of batch. The functions are loaded when first asked for; until then a launch throws Unloaded.
///
/// A function that this machine meets for the first time is compiled in the background, while a StandIn runs.
class FusedKernel final : public detail::Kernel, public std::enable_shared_from_this<FusedKernel> {
public:
    explicit FusedKernel(ir::Program program, Build build, ir::TileRoom room = ir::TileRoom::small,
                         std::vector<ir::Program> elsewhere = {});

    /// Adds what launch() would ask to have loaded.
    void list_missing(const Launcher& launcher, const detail::Arguments& arguments, Gpu::Loads& loads) const;

    void launch(Launcher& launcher, const detail::Arguments& arguments) const;

    void launch_batch(Launcher& launcher, std::span<const detail::Arguments> items) const;

    /// What loads one of the functions themselves.
    std::function<void()> load_of(Gpu& gpu, bool shifted, Batching batching) const;

    std::size_t argument_bytes() const noexcept { return 8 * argument_words_; }

private:
    /// By whichever thread is first.
    template <class T>
    class SetOnce {
    public:
        void set(T value) {
            std::call_once(once_, [&] { value_ = std::move(value); });
            is_set_.store(true, std::memory_order_release);
        }
        const T* get() const noexcept { return is_set_.load(std::memory_order_acquire) ? &value_ : nullptr; }

    private:
        std::once_flag once_;
        T value_;
        std::atomic<bool> is_set_ = false;
    };
    struct Interim {
        std::shared_ptr<const StandIn> stand_in;
        std::shared_ptr<Compilation> tuned;  ///< Null if the stand-in stays.
    };
    struct Slot {
        SetOnce<FunctionRef> function;
        SetOnce<Interim> interim;
    };

    /// Also records those of GPUs with another room for tiles or another plan, so that this run can warm
    /// their caches.
    KernelSource source_for(Gpu& gpu, bool shifted, Batching batching) const;
    Rows shape_rows(const detail::Arguments& arguments) const;
    Slot& slot(bool shifted, Batching batching) const noexcept {
        return slots_[static_cast<int>(batching)][shifted ? 1 : 0];
    }
    /// Null unless it serves now. It also starts the function's compilation, when the time has come.
    static const StandIn* stand_in(const Launcher& launcher, const Slot& place);
    /// What makes the next launch possible: it loads the function, or a stand-in.
    std::function<void()> preparation(const Launcher& launcher, bool shifted, Batching batching) const;
    /// False if the function is to have none.
    bool load_stand_in(Gpu& gpu, bool shifted, Batching batching) const;
    void launch_items(Launcher& launcher, const FunctionRef& kernel, const detail::Arguments& arguments,
                      Rows rows) const;
    /// Fills the launcher's arguments with the generated Arguments struct, for `items` from `first` on.
    void pack(Launcher& launcher, const detail::Arguments& arguments, Geometry geometry,
              std::size_t first = 0, std::size_t items = 1) const;
    Geometry spread(Rows rows, unsigned resident_blocks, Batching batching) const;
    unsigned spread_groups(Geometry& geometry, bool shifted, unsigned resident_blocks,
                           Batching batching) const;
    unsigned spread_tiles(Geometry& geometry, int swath_rows, unsigned resident_blocks, bool ragged) const;
    unsigned spread_pixels(Geometry& geometry, unsigned resident_blocks) const;
    /// Of each block.
    std::size_t mailbox_bytes() const noexcept { return sizeof(std::uint64_t) * shape_.accumulator_words; }
    unsigned most_blocks(unsigned resident_blocks) const;
    unsigned spread_elements(Geometry& geometry, unsigned resident_blocks) const;

    ir::Program program_;
    ir::TileRoom room_;
    std::vector<ir::Program> elsewhere_;  ///< As for Backend::prepare().
    KernelShape shape_;
    int most_joined_pixels_;
    std::string title_ = program_.title();
    std::size_t argument_words_;
    std::uint64_t number_;  ///< Never reused, unlike the address.
    mutable std::array<std::array<Slot, 2>, 3> slots_;
};

}  // namespace pixfuse::cuda
